"""What a model does, in plain rules. An export's header, `fifc info` and the report all show this.

The texts quote users' names and categories, so whoever prints them escapes them.
"""

from dataclasses import dataclass

from fifc.wording import counted


@dataclass(frozen=True)
class PlainRule:
    """The claim that a row is an alert, or is normal, where `condition` holds.

    It holds for `rows` training rows, of which the model flags `alerts`, and would flag
    `untaught_alerts` without its labels. It also holds for so many labelled rows.
    """

    is_alert: bool
    condition: str
    rows: int
    alerts: int
    untaught_alerts: int | None = None
    labelled_normal: int = 0
    labelled_anomaly: int = 0

    @property
    def right(self) -> int:
        return self.alerts if self.is_alert else self.rows - self.alerts

    @property
    def claim(self) -> str:
        verdict = "an alert" if self.is_alert else "normal"
        is_change = self.untaught_alerts is not None
        return f"{f'Now {verdict}' if is_change else verdict.capitalize()} where {self.condition}"

    @property
    def figures(self) -> str:
        parts = ["covers no training row"]
        if self.rows:
            # Rounding down keeps 100% for a rule that is always right.
            share = 100 * self.right // self.rows
            parts = [f"covers {counted(self.rows, 'row')}, right for {self.right:,} ({share}%)"]
            if self.untaught_alerts is not None:
                parts.append(f"alerts went from {self.untaught_alerts:,} to {self.alerts:,}")
        labelled = (self.labelled_normal, "normal"), (self.labelled_anomaly, "anomaly")
        parts += [f"{count:,} labelled {verdict}" for count, verdict in labelled if count]
        return "; ".join(parts)


@dataclass(frozen=True)
class Section:
    """`opening` and `closing` are sentences that stand before and after the rules."""

    title: str
    opening: str
    rules: tuple[PlainRule, ...] = ()
    closing: str = ""
