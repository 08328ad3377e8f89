# Penedo et al. 2024, "The FineWeb Datasets: Decanting the Web for the Finest Text Data at Scale"
# (arXiv 2406.17557): Gopher's rules, most of C4's, and four of its own, as datatrove now has them.
# FineWeb's URL block list is left out, because it must be downloaded. To use a block list, give
# --set lists.adult=FILE, and write a recipe with `extends: fineweb` and
#   keep: {not_blocked: NOT listed_adult}
extends: [c4, gopher]
keep:
  english: language IN ('en', 'eng_Latn') AND language_score > 0.65
  not_too_long: null
keep_lines:
  end_mark: null
keep_after:
  end_mark_lines: line_mean(line_ends_sentence) >= 0.12
  short_lines: line_mean(line_chars <= 30) <= 0.67
  repeated_kept_lines: line_sum(if(line_is_repeat, line_chars, 0)) / kept_chars <= 0.01
  newlines: (kept_lines - 1) / (kept_words * doc_tokens / doc_chunks) <= 0.3
edits: [mask_emails, mask_ips]
