# The mixing of Dolma 3 (github.com/allenai/dolma3): within each topic, the worst 40% of the tokens go,
# and the rest is repeated by quality, up to 7 times, until the topic has its share of a budget.
# Use it together with --config dolma-3, which computes the scores. Without a budget, the corpus
# keeps the size that it has before this step. To set one, extend this with `copies: {tokens: 20B}`.
extends: gopher
keep:
  english: language IN ('en', 'eng_Latn') AND language_score > 0.65
copies:
  by: quality_score
  within: topic_label
  page_tokens: model_tokens
  shares: {
    science_math_and_technology: 21.03, software_development: 11.14, health: 9.94,
    entertainment: 9.60, games: 6.89, literature: 6.83, software: 4.73, education_and_jobs: 4.29,
    finance_and_business: 4.07, electronics_and_hardware: 3.45, crime_and_law: 2.92,
    history_and_geography: 2.71, politics: 2.17, religion: 1.98, industrial: 1.57,
    food_and_dining: 1.41, sports_and_fitness: 1.31, art_and_design: 1.25, transportation: 0.98,
    home_and_hobbies: 0.92, social_life: 0.46, travel_and_tourism: 0.22, adult_content: 0.11,
    fashion_and_beauty: 0.01}
fallbacks: {model_tokens: doc_words * 1.3}
needs:
  quality_score: &remedy >
    add --config dolma-3, which fetches two classifiers, or name your own in
    scores.classifiers.quality and scores.classifiers.topic, and run annotate
  topic_label: *remedy
  model_tokens: add --set scores.tokens.model=TOKENIZER, and run annotate. Until then the budget is a guess from words
