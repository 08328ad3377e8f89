"""`dedup --audit`: how the clusters look when their texts are compared."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from redpajama_spark.text.terminal import plural, table

if TYPE_CHECKING:
    from redpajama_spark.job.job import Job


def audit_lake(job: "Job") -> dict[str, Any]:
    from redpajama_spark.dedup.audit import audit
    from redpajama_spark.job.scopes import scopes
    from redpajama_spark.lake.schemas import DOCUMENTS, DUPLICATES, SIGNATURES
    from redpajama_spark.lake.tables import one_of

    chosen = one_of("snapshot", [name for scope in scopes(job) for name in scope])
    signatures, duplicates, documents = (
        job.lake.tables.read(each.name).where(chosen)
        for each in (SIGNATURES, DUPLICATES, DOCUMENTS)
    )
    return audit(signatures, duplicates, documents, job.settings.minhash, job.settings.dedup)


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
