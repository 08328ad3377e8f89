# DCLM-Baseline's quality classifier (2.4 GB, MIT), as the column `dclm_score`.
scores:
  classifiers:
    dclm: {model: classifiers/en/dclm.model.bin, languages: [en]}
