"""Where the first release kept `get_spark`. It lives in `engine` now."""
