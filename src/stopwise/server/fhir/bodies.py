"""What the FHIR routes reply, for the API's schema: the part of each R4 resource that this server fills in."""

from typing import Any, Literal

from pydantic import BaseModel, Field


class _Exact(BaseModel, extra="forbid"):
    pass


class Extension(BaseModel, extra="allow"):
    url: str


class Extended(_Exact):
    extension: list[Extension]


class Coding(_Exact):
    system: str
    code: str
    display: str
    rendered: Extended = Field(None, alias="_display")  # type: ignore[assignment]


class AnswerOption(_Exact):
    valueCoding: Coding


class QuestionnaireItem(_Exact):
    linkId: str
    type: Literal["choice", "display", "group", "decimal", "integer", "boolean", "string"]
    text: str
    rendered: Extended = Field(None, alias="_text")  # type: ignore[assignment]
    required: bool = False
    readOnly: bool = False
    repeats: bool = False
    extension: list[Extension] = []
    answerOption: list[AnswerOption] = []
    item: list["QuestionnaireItem"] = []


class _Questionnaire(_Exact):
    resourceType: Literal["Questionnaire"]
    id: str
    language: str
    status: Literal["active"]
    title: str
    extension: list[Extension]


class Questionnaire(_Questionnaire):
    """An instrument, without its items."""

    url: str
    name: str
    date: str
    translated: Extended = Field(None, alias="_title")  # type: ignore[assignment]


class ContainedQuestionnaire(_Questionnaire):
    """The questions so far, and at the end the scores."""

    derivedFrom: list[str]
    item: list[QuestionnaireItem]


class ClientResource(BaseModel, extra="allow"):
    """Any other resource that the client put in `contained`."""

    resourceType: str = Field(json_schema_extra={"not": {"const": "Questionnaire"}})


class AnsweredItem(_Exact):
    linkId: str
    answer: list[
        dict[
            Literal["valueCoding", "valueDecimal", "valueInteger", "valueBoolean", "valueString"],
            Coding | float | bool | str,
        ]
    ] = []
    item: list["AnsweredItem"] = []


class QuestionnaireResponse(BaseModel, extra="allow"):
    """Other elements, such as `subject`, come back as the client sent them."""

    resourceType: Literal["QuestionnaireResponse"]
    language: str
    contained: list[ContainedQuestionnaire | ClientResource]
    questionnaire: str
    status: Literal["in-progress", "completed", "stopped"]
    authored: str
    item: list[AnsweredItem] = []


class BundleLink(_Exact):
    relation: Literal["self", "next"]
    url: str


class BundleEntry(_Exact):
    fullUrl: str
    resource: Questionnaire
    search: dict[Literal["mode"], Literal["match"]]


class Bundle(_Exact):
    resourceType: Literal["Bundle"]
    type: Literal["searchset"]
    total: int
    link: list[BundleLink]
    entry: list[BundleEntry] = []


class CapabilityStatement(_Exact):
    resourceType: Literal["CapabilityStatement"]
    status: Literal["active"]
    date: str
    kind: Literal["instance"]
    fhirVersion: Literal["4.0.1"]
    format: list[str]
    implementation: dict[str, str]
    rest: list[dict[str, Any]]


class OutcomeIssue(_Exact):
    severity: Literal["error"]
    code: str
    diagnostics: str


class OperationOutcome(_Exact):
    resourceType: Literal["OperationOutcome"]
    issue: list[OutcomeIssue]
