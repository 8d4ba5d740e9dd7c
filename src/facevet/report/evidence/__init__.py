"""The report of `facevet check --report`: why each file got its verdict."""

from facevet.report.evidence.writing import EvidenceReport

__all__ = ["EvidenceReport"]
