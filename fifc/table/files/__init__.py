"""Tables as files hold them: bytes, formats and layouts in, and CSV out."""
