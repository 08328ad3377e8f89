"""The text of `dedup --audit`: how alike the texts in a sample of the clusters are."""

from collections.abc import Iterator, Mapping
from typing import Any

from redpajama_spark.text.terminal import plural, table


def render_audit(result: Mapping[str, Any]) -> Iterator[str]:
    merged, missed, threshold = result["merged"], result["near_misses"], result["threshold"]
    if result["precision"] is None:
        yield "No documents were merged."
    else:
        yield (
            f"Precision {result['precision']:.1%}: {merged['at_threshold']} of "
            f"{plural(merged['pairs'], 'sampled merged pair')} have a true Jaccard similarity of "
            f"{threshold} or more."
        )
    yield f"Near misses: {missed['at_threshold']} of {missed['pairs']} sampled reach {threshold}."
    yield ""
    counts = enumerate(zip(merged["histogram"], missed["histogram"], strict=True))
    rows = [(f"{n / 10:.1f} to {(n + 1) / 10:.1f}", *both) for n, both in counts]
    yield from table([("Jaccard", "Merged", "Near misses"), *rows])

    for title, pairs in (
        ("Least similar merged pairs", merged["least_similar"]),
        ("Most similar near misses", missed["most_similar"]),
    ):
        yield from ["", title] if pairs else []
        for pair in pairs:
            yield f"  {pair['jaccard']:.2f}  {_name(pair)}"
            yield f"        {pair['other_url'] or pair['other_id']}"

    for cluster in result["largest_clusters"]:
        yield ""
        yield f"Cluster {cluster['cluster_id']}: {plural(cluster['size'], 'document')}"
        yield from (f"  example             {_name(page)}" for page in cluster["examples"])
        for pair in cluster["least_similar"]:
            yield f"  least similar {pair['jaccard']:.2f}  {_name(pair)}"


def _name(page: Mapping[str, Any]) -> str:
    return str(page["url"] or page["id"])
