# Adds what the recipe `dolma-3` reads: a quality score, a topic, and each page's tokens. Quality
# comes from DCLM's classifier (2.4 GB, MIT licence), and not from Dolma 3's own.
# Name your model's tokenizer. On a large crawl, add `sample: 1%`: the rest is then estimated.
scores:
  classifiers:
    quality: {model: classifiers/en/dclm.model.bin, languages: [en]}
    topic: {model: classifiers/en/weborganizer-topic.model.bin, languages: [en], labels: classes}
  tokens:
    model: {tokenizer: allenai/dolma2-tokenizer}
