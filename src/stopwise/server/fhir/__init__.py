"""Tests as adaptive questionnaires of FHIR R4."""
