"""`line_main_score`: how likely each line is to be main text, judged from the text alone."""
