# Articles published again: word for word, or with the changes under `replace`.
- {url: "https://mirror.example.net/sourdough", of: "https://kitchen.example.com/sourdough"}
- {url: "https://kitchen.example.com/sourdough?ref=feed", of: "https://kitchen.example.com/sourdough"}
- {url: "https://reader.example.com/saved/17", of: "https://kitchen.example.com/sourdough"}
- {url: "https://mirror.example.net/tides", of: "https://coast.example.org/guides/tides"}
- {url: "https://archive.example.com/printing", of: "https://history.example.org/printing"}
- {url: "https://spiegelung.example.net/totholz", of: "https://wald.example.org/totholz"}
- url: https://digest.example.com/tides-explained
  of: https://coast.example.org/guides/tides
  replace: {printed table first: local table first}
- url: https://allotment.example.org/compost
  of: https://garden.example.net/compost
  replace: {in spring.: in spring. Happy digging!}
- url: https://digest.example.com/bees
  of: https://nature.example.org/bees/winter
  replace: {fifteen kilograms: thirty kilograms}
- url: https://us.workshop.example.com/bicycle/flat
  of: https://workshop.example.com/bicycle/puncture
  replace: {kerb: curb}
- url: https://revue.example.com/sel
  of: https://terroir.example.org/marais-salants
  replace: {eaux calmes: eaux tranquilles}
- url: https://zhuanzai.example.net/cha
  of: https://cha.example.com/lvcha
  replace: {八十度: 九十度}
