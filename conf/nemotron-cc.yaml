# Adds the two classifiers that the recipe `nemotron-cc` ranks pages by: DCLM's (2.4 GB, MIT licence),
# and a fastText imitation of FineWeb-Edu's (383 MB, ODC-By).
scores:
  classifiers:
    dclm: {model: classifiers/en/dclm.model.bin, languages: [en]}
    edu: {model: classifiers/en/fineweb-edu.model.ftz, languages: [en], labels: ratings}
