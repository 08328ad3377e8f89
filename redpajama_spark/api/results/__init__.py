"""What the methods of `Lake` return: a class for each kind of result."""

from redpajama_spark.api.results.base import Result
from redpajama_spark.api.results.diff import Diff
from redpajama_spark.api.results.doctor import Diagnosis
from redpajama_spark.api.results.estimate import Estimate
from redpajama_spark.api.results.evaluate import Evaluation
from redpajama_spark.api.results.explain import Explanation
from redpajama_spark.api.results.export import ExportResult
from redpajama_spark.api.results.looking import QueryRows, Sample
from redpajama_spark.api.results.models import Models
from redpajama_spark.api.results.report import Report
from redpajama_spark.api.results.stages import ImportResult, RunResult
from redpajama_spark.api.results.status import Lineage, Status
from redpajama_spark.api.results.train import Cutoffs, DistilledModel, TrainedModel
from redpajama_spark.api.results.upkeep import GcResult, ReleaseResult, Removal, Verification

__all__ = [
    "Cutoffs",
    "Diagnosis",
    "Diff",
    "DistilledModel",
    "Estimate",
    "Evaluation",
    "Explanation",
    "ExportResult",
    "GcResult",
    "ImportResult",
    "Lineage",
    "Models",
    "QueryRows",
    "ReleaseResult",
    "Removal",
    "Report",
    "Result",
    "RunResult",
    "Sample",
    "Status",
    "TrainedModel",
    "Verification",
]
