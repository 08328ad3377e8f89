# Adds DCLM-Baseline's quality classifier (2.4 GB, MIT licence), which fills the column
# `dclm_score`. The recipe `dclm` needs that column.
scores:
  classifiers:
    dclm: {model: classifiers/en/dclm.model.bin, languages: [en]}
