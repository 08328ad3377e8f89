"""RedPajama-V2's published files: importing them, and exporting in their layout."""
