# Written by record.py with the first release.
commands:
  run:
    required:
    - --lake
    --lake: text
    --input: text, repeatable
    --limit: integer
    --seed: integer
    --retry: text
    --config: text
    --recipe: text
    --set: text, repeatable
    --snapshot: text
    --scope: text
    --recompute: switch, default false
    --audit: switch, default false
    --work-dir: text
    --dry-run: switch, default false
    --json: switch, default false
  ingest:
    required:
    - --lake
    --lake: text
    --input: text, repeatable
    --limit: integer
    --seed: integer
    --retry: text
    --config: text
    --recipe: text
    --set: text, repeatable
    --snapshot: text
    --work-dir: text
    --dry-run: switch, default false
    --json: switch, default false
  annotate:
    required:
    - --lake
    --lake: text
    --config: text
    --recipe: text
    --set: text, repeatable
    --snapshot: text
    --recompute: switch, default false
    --work-dir: text
    --dry-run: switch, default false
    --json: switch, default false
  dedup:
    required:
    - --lake
    --lake: text
    --config: text
    --recipe: text
    --set: text, repeatable
    --snapshot: text
    --scope: text
    --audit: switch, default false
    --work-dir: text
    --dry-run: switch, default false
    --json: switch, default false
  build:
    required:
    - --lake
    --lake: text
    --config: text
    --recipe: text
    --set: text, repeatable
    --snapshot: text
    --scope: text
    --work-dir: text
    --dry-run: switch, default false
    --json: switch, default false
  status:
    required:
    - --lake
    --lake: text
    --snapshot: text
    --release: text
    --config: text
    --recipe: text
    --set: text, repeatable
    --work-dir: text
    --json: switch, default false
  explain:
    required:
    - --lake
    - argument 1
    argument 1: text
    --lake: text
    --release: text
    --recipe: text
    --snapshot: text
    --config: text
    --set: text, repeatable
    --work-dir: text
    --json: switch, default false
  diff:
    required:
    - --lake
    - argument 1
    - argument 2
    argument 1: text
    argument 2: text
    --lake: text
    --sample: text
    --examples: integer, default 3
    --snapshot: text
    --config: text
    --set: text, repeatable
    --work-dir: text
    --json: switch, default false
  evaluate:
    required:
    - --lake
    - --reference
    - argument 1
    - argument 2
    argument 1: text
    argument 2: text
    --lake: text
    --reference: text, repeatable
    --words: integer, default 500000
    --seed: integer, default 0
    --sample: text
    --snapshot: text
    --config: text
    --set: text, repeatable
    --work-dir: text
    --json: switch, default false
  report:
    required:
    - --lake
    --lake: text
    --out: text, default "report.html"
    --against: text
    --release: text
    --recipe: text
    --sample: text
    --snapshot: text
    --config: text
    --set: text, repeatable
    --work-dir: text
    --json: switch, default false
  release:
    required:
    - --lake
    - argument 1
    argument 1: text
    --lake: text
    --materialize: switch, default false
    --version: text
    --verify: switch, default false
    --config: text
    --set: text, repeatable
    --work-dir: text
    --json: switch, default false
  remove:
    required:
    - --lake
    --lake: text
    --url: text, repeatable
    --domain: text, repeatable
    --list: text, repeatable
    --reason: text, default "takedown"
    --yes: switch, default false
    --config: text
    --set: text, repeatable
    --work-dir: text
    --dry-run: switch, default false
    --json: switch, default false
  gc:
    required:
    - --lake
    --lake: text
    --config: text
    --set: text, repeatable
    --work-dir: text
    --dry-run: switch, default false
    --json: switch, default false
  export:
    required:
    - --lake
    - --out
    --lake: text
    --out: text
    --format: text, default "parquet"
    --release: text
    --language: text, repeatable
    --snapshot: text, repeatable
    --tokenizer: text
    --eos-token: text
    --sequence-length: integer
    --shard-size: text, default "256MB"
    --seed: integer, default 0
    --validation: number, default 0.0
    --max-tokens: text
    --weight: text, repeatable
    --max-epochs: integer, default 1
    --upsample: text, repeatable
    --compression: text, default "gzip"
    --public: switch, default false
    --squash-history: switch, default false
    --config: text
    --set: text, repeatable
    --work-dir: text
    --json: switch, default false
  import:
    required:
    - --input
    - --lake
    --input: text, repeatable
    --lake: text
    --limit: integer
    --config: text
    --set: text, repeatable
    --snapshot: text
    --work-dir: text
    --dry-run: switch, default false
    --json: switch, default false
  models:
    required: []
    argument 1: text, repeatable
    --config: text
    --set: text, repeatable
    --lake: text
    --work-dir: text
    --dry-run: switch, default false
    --json: switch, default false
  estimate:
    required: []
    --input: text, repeatable
    --cores: integer
    --price: number
    --sample-files: integer
    --limit: integer
    --seed: integer, default 0
    --lake: text
    --config: text
    --recipe: text
    --set: text, repeatable
    --snapshot: text
    --work-dir: text
    --json: switch, default false
  train classifier:
    required:
    - --lake
    - --reference
    --reference: text, repeatable
    --lake: text
    --name: text, default "reference"
    --out: text
    --language: text, repeatable
    --texts: integer, default 75000
    --seed: integer, default 0
    --snapshot: text
    --config: text
    --set: text, repeatable
    --work-dir: text
    --json: switch, default false
  train dsir:
    required:
    - --lake
    - --reference
    --reference: text, repeatable
    --lake: text
    --name: text, default "reference"
    --out: text
    --language: text, repeatable
    --texts: integer, default 75000
    --seed: integer, default 0
    --snapshot: text
    --config: text
    --set: text, repeatable
    --work-dir: text
    --json: switch, default false
  train cutoffs:
    required:
    - --lake
    --lake: text
    --language: text, repeatable
    --head: number, default 30.0
    --middle: number, default 60.0
    --texts: integer, default 10000
    --seed: integer, default 0
    --snapshot: text
    --config: text
    --set: text, repeatable
    --work-dir: text
    --json: switch, default false
export formats:
- jsonl
- parquet
- dolma
- redpajama-v2
- megatron
- nanotron
- tfrecord
settings:
  recipe: '"default"'
  crawl.base: '"https://data.commoncrawl.org"'
  crawl.format: '"warc"'
  crawl.max_connections: 'null'
  crawl.retries: '10'
  crawl.backoff_seconds: '1.0'
  crawl.max_backoff_seconds: '60.0'
  crawl.timeout_seconds: '30.0'
  limits.max_record_bytes: '16777216'
  limits.max_decompressed_bytes: '16777216'
  limits.max_header_bytes: '262144'
  ingest.extractor: '"main"'
  ingest.languages: '[]'
  ingest.batch_files: 'null'
  extraction.cpu_seconds: '5.0'
  extraction.memory_mb: '1024'
  language.model: '"lid.176.ftz"'
  language.method: '"sampled"'
  language.min_score: '0.5'
  ccnet.enabled: 'false'
  ccnet.min_length: '300'
  ccnet.dedup_lines: 'true'
  ccnet.shards: '5000'
  ccnet.shards_per_scope: '1'
  ccnet.max_scope_files: '200'
  scores.perplexity.languages: '[]'
  scores.perplexity.tokenizer: '"ccnet/{language}.sp.model"'
  scores.perplexity.model: '"ccnet/{language}.arpa.bin"'
  scores.perplexity.cutoffs: '{}'
  scores.ut1: 'null'
  scores.classifiers: '{}'
  scores.dsir: '{}'
  lists: '{}'
  decontaminate.sets: '{}'
  decontaminate.fields: '[]'
  decontaminate.ngram: '13'
  decontaminate.min_words: '8'
  minhash.scheme: '"default"'
  minhash.shingle_size: 'null'
  dedup.scope: '"snapshot"'
  dedup.threshold: 'null'
  dedup.bands: 'null'
  dedup.rows: 'null'
  dedup.verify: 'true'
  dedup.exact_only: 'false'
  dedup.by_url: 'false'
  dedup.exact_key: '"text"'
  retention.keep_versions: '3'
  spark.cores: 'null'
  spark.memory: '"4g"'
  spark.conf: '{}'
setting choices:
  crawl.format:
  - warc
  - wet
  ingest.extractor:
  - main
  - all
  - trafilatura
  language.method:
  - sampled
  - ccnet
  minhash.scheme:
  - default
  - redpajama-v2
  dedup.scope:
  - snapshot
  - all
  dedup.exact_key:
  - text
  - digest
presets:
  conf/dclm.yaml: 9a803e2b2bd7
  conf/default.yaml: the defaults
  conf/recipes/c4.yaml: dd9539ca5f42
  conf/recipes/dclm.yaml: 80a1315bcf20
  conf/recipes/default.yaml: 1d8977f7778b
  conf/recipes/fineweb-2.yaml: e7cb8a97e96f
  conf/recipes/fineweb.yaml: 14d8e7aba0d8
  conf/recipes/gopher.yaml: 3fbf914c7740
  conf/recipes/none.yaml: bad08b179433
  conf/recipes/redpajama-v2.yaml: e45e4dc870d5
  conf/redpajama-v2.yaml: 1c4e1a762f09
python:
  redpajama_spark:
    extract_text:
      (required):
      - html
      html: positional or keyword, number 1
      content_type: positional or keyword, number 2, default None
    minhash:
      (required):
      - texts
      texts: positional or keyword, number 1
      scheme: positional or keyword, number 2, default 'default'
    quality_signals:
      (required):
      - texts
      texts: positional or keyword, number 1
      language: positional or keyword, number 2, default 'en'
    read_corpus:
      (required):
      - spark
      - lake
      spark: positional or keyword, number 1
      lake: positional or keyword, number 2
      release: positional or keyword, number 3, default None
    read_signals:
      (required):
      - spark
      - lake
      spark: positional or keyword, number 1
      lake: positional or keyword, number 2
    with_signals:
      (required):
      - df
      df: positional or keyword, number 1
  redpajama_spark.api:
    read_corpus:
      (required):
      - spark
      - lake
      spark: positional or keyword, number 1
      lake: positional or keyword, number 2
      release: positional or keyword, number 3, default None
    read_signals:
      (required):
      - spark
      - lake
      spark: positional or keyword, number 1
      lake: positional or keyword, number 2
    with_signals:
      (required):
      - df
      df: positional or keyword, number 1
  redpajama_spark.cli:
    main:
      (required): []
      arguments: positional or keyword, number 1, default None
  redpajama_spark.spark.session:
    get_spark:
      (required): []
      settings: positional or keyword, number 1, default None
      locations: positional or keyword, number 2, default ()
      is_small: positional or keyword, number 3, default False
  redpajama_spark.testing:
    Page:
      ():
        (required):
        - url
        - body
        url: positional or keyword, number 1
        body: positional or keyword, number 2
        content_type: positional or keyword, number 3, default 'text/html; charset=utf-8'
        status: positional or keyword, number 4, default 200
        date: positional or keyword, number 5, default '2024-02-21T00:00:00Z'
        http_headers: positional or keyword, number 6, default <factory>
        warc_headers: positional or keyword, number 7, default <factory>
      url: attribute
      body: attribute
      content_type: attribute
      status: attribute
      date: attribute
      http_headers: attribute
      warc_headers: attribute
      payload: attribute
    Result:
      ():
        (required):
        - code
        - stdout
        - stderr
        code: positional or keyword, number 1
        stdout: positional or keyword, number 2
        stderr: positional or keyword, number 3
      code: attribute
      stdout: attribute
      stderr: attribute
      json: attribute
    TemporaryLake:
      ():
        (required):
        - path
        path: positional or keyword, number 1
      path: attribute
      command:
        (required):
        - self
        self: positional or keyword, number 1
        arguments: variadic positional
        expect: keyword-only, default 0
      copy_to:
        (required):
        - self
        - path
        self: positional or keyword, number 1
        path: positional or keyword, number 2
      rows:
        (required):
        - self
        - table
        self: positional or keyword, number 1
        table: positional or keyword, number 2
        columns: positional or keyword, number 3, default None
      versions:
        (required):
        - self
        self: positional or keyword, number 1
    lake: fixture, function scope
    spark: fixture, session scope
    write_crawl:
      (required):
      - base
      - files
      base: positional or keyword, number 1
      files: positional or keyword, number 2
      snapshot: positional or keyword, number 3, default 'CC-MAIN-2024-10'
      kind: positional or keyword, number 4, default 'warc'
    write_warc:
      (required):
      - path
      - pages
      path: positional or keyword, number 1
      pages: positional or keyword, number 2
      snapshot: positional or keyword, number 3, default 'CC-MAIN-2024-10'
    write_wet:
      (required):
      - path
      - pages
      path: positional or keyword, number 1
      pages: positional or keyword, number 2
      snapshot: positional or keyword, number 3, default 'CC-MAIN-2024-10'
  redpajama_spark.testing.servers:
    Fault:
      ():
        (required): []
        status: positional or keyword, number 1, default None
        cut_after: positional or keyword, number 2, default None
        stall: positional or keyword, number 3, default 0
      status: attribute
      cut_after: attribute
      stall: attribute
    FaultyServer:
      ():
        (required):
        - origin
        origin: positional or keyword, number 1
        ranges: keyword-only, default True
        lengths: keyword-only, default True
      plan:
        (required):
        - self
        - ending
        self: positional or keyword, number 1
        ending: positional or keyword, number 2
        faults: variadic positional
        forever: keyword-only, default False
      requests_for:
        (required):
        - self
        - ending
        self: positional or keyword, number 1
        ending: positional or keyword, number 2
  redpajama_spark.testing.warc:
    conversion:
      (required):
      - page
      page: positional or keyword, number 1
    gzip_members:
      (required):
      - records
      records: positional or keyword, number 1
    record:
      (required):
      - kind
      - block
      kind: positional or keyword, number 1
      block: positional or keyword, number 2
      headers: positional or keyword, number 3, default None
    response:
      (required):
      - page
      page: positional or keyword, number 1
    warcinfo:
      (required): []
      snapshot: positional or keyword, number 1, default 'CC-MAIN-2024-10'
packaging:
  name: redpajama-spark
  scripts:
    redpajama-spark: redpajama_spark.cli:main
  extras:
    local: present
    s3: present
    gcs: present
    perplexity: present
    tokenize: present
    hub: present
    trafilatura: present
    dev: present
jobs:
- annotate
- build
- dedup
- ingest
- run
