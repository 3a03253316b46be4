"""The many ways in which Unicode can spell one word.

C and SQL have no Unicode library. So a scorer only trims a cell and lowers its ASCII letters, and
the other spellings of each category are written into its table.
"""

import string
import unicodedata

# Besides ASCII's blanks, these are the no-break, thin, ideographic and zero-width spaces.
PADDING = string.whitespace + "\xa0\u2007\u2009\u202f\u3000\u200b\ufeff"
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# East Asian text also has full-width Latin letters, and half-width katakana.
_OTHER_WIDTH = {
    ord(unicodedata.normalize("NFKC", chr(code))): code
    for code in (0x3000, *range(0xFF01, 0xFF5F), *range(0xFF61, 0xFFA0))
}


def normalise(text: str, padding: str = PADDING) -> str:
    """Trim, and lower ASCII only, because every target language does that much alike."""
    text = text.strip(padding)
    return text.lower() if text.isascii() else text.translate(_ASCII_LOWER)


def canonical(text: str) -> str:
    """One form for all spellings that differ only in case, composition, width or padding."""
    text = normalise(text)
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", text).casefold())


def is_east_asian(text: str) -> bool:
    return not text.isascii() and any(unicodedata.east_asian_width(c) in "WFH" for c in text)


def other_widths(text: str) -> list[str]:
    text = unicodedata.normalize("NFKD", text)
    return [each.translate(_OTHER_WIDTH) for each in (text, text.lower(), text.upper())]


def usual_spellings(text: str) -> list[str]:
    """The spellings that other programs may give this text, some of them more than once."""
    spellings = [text]
    if not text.isascii():
        cased = (
            change(each)
            for each in (text, unicodedata.normalize("NFKC", text))
            for change in (str, str.lower, str.upper, str.title, str.capitalize)
        )
        spellings = [unicodedata.normalize(form, each) for each in cased for form in ("NFC", "NFD")]
    elif text.isdigit():  # A spreadsheet or a data frame drops the zeros from a code such as 007.
        spellings.append(text.lstrip("0") or "0")
    return [*spellings, *(each.replace(" ", "\xa0") for each in spellings if " " in each)]
