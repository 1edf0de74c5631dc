# The public names. Type checkers read them here, and so does the package, which imports each on first use.
from . import rules as rules
from . import selectors as selectors
from .design.delivery import Delivery as Delivery
from .design.design import Design as Design
from .errors import BankError as BankError
from .errors import DesignError as DesignError
from .errors import FileError as FileError
from .errors import ResponseError as ResponseError
from .errors import RuleError as RuleError
from .errors import SessionError as SessionError
from .errors import StopwiseError as StopwiseError
from .errors import Suggestion as Suggestion
from .errors import UnsettledError as UnsettledError
from .files.reading import demo_bank as demo_bank
from .files.reading import read_bank as read_bank
from .files.reading import read_responses as read_responses
from .irt.bank import Bank as Bank
from .irt.item import Item as Item
from .replications import Replication as Replication
from .replications import replicate as replicate
from .session import Event as Event
from .session import Result as Result
from .session import Session as Session
from .session import TraitResult as TraitResult
from .study.compare import Study as Study
from .study.compare import compare as compare
from .study.factorial import factorial as factorial
from .study.factorial import run_study_file as run_study_file
from .study.forecasts import ForecastEvaluation as ForecastEvaluation
from .study.forecasts import evaluate_forecasts as evaluate_forecasts
from .study.inspection import Inspection as Inspection
from .study.inspection import inspect as inspect
from .study.scoring import score as score
from .study.tuning.tune import Tuning as Tuning
from .study.tuning.tune import tune as tune

__version__: str
