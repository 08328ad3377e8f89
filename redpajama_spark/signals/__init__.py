"""Quality signals: what is measured once about each document, so that recipes need no text."""
