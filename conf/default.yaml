# Every setting, with its default. Change one with --set key=value, or put your changes in a file
# for --config. See docs/settings.md.

# A bundled recipe's name or a YAML file; the same as `--recipe`.
recipe: default

crawl:
  # The URL or folder that holds `crawl-data/`. On AWS use `s3://commoncrawl`.
  base: https://data.commoncrawl.org
  # Which files a crawl id stands for: HTML (`warc`) or Common Crawl's own text (`wet`).
  format: warc
  # Most downloads at once in the whole job. Unset: 10 for Common Crawl's HTTPS server.
  max_connections: null
  # Retries in a row, with no new byte between them, before a file counts as failed.
  retries: 10
  # The shortest wait before a retry. The longest grows by half with each failure.
  backoff_seconds: 1.0
  # The longest wait before a retry.
  max_backoff_seconds: 60.0
  # How long a connection may stay silent before it counts as stalled.
  timeout_seconds: 30.0

limits:
  # The largest archive record, JSON line or Parquet text.
  max_record_bytes: 16777216
  # The largest HTTP body after its Content-Encoding is undone.
  max_decompressed_bytes: 16777216
  # The largest block of WARC or HTTP headers.
  max_header_bytes: 262144

ingest:
  # What text to take from HTML: `main` content, `all` that is visible, or `trafilatura`'s.
  extractor: main
  # Languages to store; other pages become rejects. Empty means all.
  languages: []
  # Files in a batch. Unset: a fiftieth of the input, but from 32 to 1,000. On a cluster, give two
  # to four times its cores.
  batch_files: null

extraction:
  # CPU time for one page. A page that needs more is rejected as `parser_timeout`.
  cpu_seconds: 5.0
  # Memory for one page (Linux only). A page that needs more is rejected as `parser_crash`.
  memory_mb: 1024

language:
  # A fastText language model: `lid.176.ftz`, `lid.176.bin`, `glotlid.bin`, or a path or URI.
  model: lid.176.ftz
  # `sampled` reads pieces spread over the text, and more when in doubt. `ccnet` reads all of it
  # with newlines deleted, and rounds the score to two decimals.
  method: sampled
  # Below this score a document's language is `und`.
  min_score: 0.5

ccnet:
  # Prepare WET records as CCNet does, and store the `ccnet_*` lengths.
  enabled: false
  # Reject a text with fewer characters than this, before line dedup and without its title.
  min_length: 300
  # Remove every line that occurs in two documents of one scope, from both.
  dedup_lines: true
  # The number of shards that a crawl's listing is cut into.
  shards: 5000
  # The number of consecutive shards that make one scope of line dedup.
  shards_per_scope: 1
  # Refuse a scope of more files. One task reads a whole scope and keeps it on local disk.
  max_scope_files: 200

scores:
  perplexity:
    # Languages to give `ccnet_perplexity` and `ccnet_bucket`.
    languages: []
    # The SentencePiece model of each language.
    tokenizer: ccnet/{language}.sp.model
    # The KenLM model of each language, binary or ARPA.
    model: ccnet/{language}.arpa.bin
    # Per language, the perplexities below which a document is head and middle. CCNet's own apply to
    # its own models; `train cutoffs` fits others.
    cutoffs: {}
  # The UT1 lists behind `rps_doc_ut1_blacklist`: `ut1/blacklists.tar.gz`, or a path or URI.
  ut1: null
  # fastText classifiers by name. Each gives one table and one column.
  classifiers: {}
  # Models from `train dsir` by name. Each gives one table and two columns.
  dsir: {}

# Files of domains and URLs, by name. `adult: ut1.txt` gives rules `listed_adult`.
lists: {}

decontaminate:
  # JSONL or text files, by name. `gsm8k: test.jsonl` gives rules the column `overlap_gsm8k`.
  sets: {}
  # The JSON fields that hold an item's text. Empty means every string in the item.
  fields: []
  # How many consecutive words a document must share with an item.
  ngram: 13
  # Items shorter than `ngram` are matched whole, unless they have fewer words than this.
  min_words: 8

minhash:
  # `redpajama-v2` reproduces the published signatures; `default` is faster.
  scheme: default
  # Words in a shingle. Unset: 5, or 13 with the scheme `redpajama-v2`.
  shingle_size: null

dedup:
  # Look for duplicates within each snapshot, or across all of them.
  scope: snapshot
  # The share of signature values on which near-copies agree; bands and rows follow from it. Unset:
  # 0.7, with 14 bands of 8 rows.
  threshold: null
  # Bands of the signature. Two texts are compared if they agree on a whole band.
  bands: null
  # Signature values in a band.
  rows: null
  # Check each pair against the threshold. If false, one shared band makes a duplicate.
  verify: true
  # Merge equal texts only, and no near-copies.
  exact_only: false
  # Also keep only the newest page of each normalised URL. The build applies this.
  by_url: false
  # With `digest`, pages with equal payload digests are exact copies too, as in RedPajama-V2.
  exact_key: text

retention:
  # How many builds stay readable. Releases stay for good.
  keep_versions: 3

spark:
  # Cores to use. Unset means all.
  cores: null
  # The JVM's heap, such as `4g`. Python workers need up to 500 MB a core besides.
  memory: 4g
  # Further Spark properties.
  conf: {}
