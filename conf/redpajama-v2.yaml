# The settings that reproduce RedPajama-V2 from Common Crawl's WET files. See docs/redpajama-v2.md.
crawl:
  format: wet
ingest:
  languages: [en, de, fr, es, it]
language:
  model: lid.176.bin
  method: ccnet
ccnet:
  enabled: true
  shards: 5000
  shards_per_scope: 1
dedup:
  exact_key: digest
  scope: all
  threshold: 0.8
  verify: false
minhash:
  scheme: redpajama-v2
scores:
  perplexity:
    languages: [en, de, fr, es, it]
  ut1: ut1/blacklists.tar.gz
  classifiers:
    wikiref: {model: classifiers/en/wikiref.model.bin, languages: [en]}
    # The models from here on were never published, so they are optional. Each is used once you
    # have made it with `train` and put it in a model folder.
    palm: {model: classifiers/en/palm.model.bin, languages: [en], optional: true}
    wikipedia:
      model: "classifiers/{language}/wikipedia.model.bin"
      languages: [de, fr, es, it]
      optional: true
  dsir:
    books: {model: dsir/en/books.json, languages: [en], optional: true}
    openwebtext: {model: dsir/en/openwebtext.json, languages: [en], optional: true}
    wikipedia:
      model: "dsir/{language}/wikipedia.json"
      languages: [en, de, fr, es, it]
      optional: true
