"""Reading answers for a calibrated bank, whose fit to them is checked before any advice is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stopwise.files import fit
from stopwise.files.advice import advised
from stopwise.files.answers.instrument import Instrument
from stopwise.files.answers.responses import Responses, first_person, load_responses
from stopwise.files.options import ResponseOptions
from stopwise.files.sheets import Source
from stopwise.irt.bank import Bank


@dataclass(frozen=True, kw_only=True)
class _BothOptions(ResponseOptions):
    """A misfit may be the bank's fault, so its advice can name these settings of the bank too."""

    D: float | None = None
    form: str | None = None
    model: str | None = None


def answers_to(
    bank: Bank, source: Source, options: ResponseOptions, read_bank: Callable[..., Bank], about: Sequence[str] = ()
) -> Responses:
    instrument = Instrument.of(bank)

    def read(tried: _BothOptions) -> Responses:
        responses = load_responses(source, instrument, tried, about)
        if options.check_fit:
            fit.check_fit(bank_under(tried), responses)
        return responses

    def bank_under(tried: _BothOptions) -> Bank:
        changes = {name: value for name in fit.BANK_SETTINGS if (value := getattr(tried, name)) is not None}
        if not changes:
            return bank
        arguments = (bank.origin or {}) | changes
        return read_bank(arguments.pop("file"), **arguments)

    return advised(read, _BothOptions(**vars(options)), lambda each: first_person(each, instrument), in_full=True)
