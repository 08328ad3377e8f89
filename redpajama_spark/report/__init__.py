"""Commands that look at a lake and change no table."""
