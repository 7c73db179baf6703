"""What the emitter leaves to the kind of processor that it emits for."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

from isoshade import ir
from isoshade_llvm.emitter.access import LoadsAndStores
from isoshade_llvm.emitter.values import Value


class Architecture(ABC):
    """One is made for each kernel. Pointers are typed operands."""

    lanes: int
    inline_weight: int  # how many more instructions a function may cost, inlined at all its calls
    global_pointer: str  # the type of a pointer to storage or to a table
    context: str  # the parameters that every function has, and passes on; `%arguments` is one
    approximated: Collection[str] = ()  # the primitives that `approximate` takes

    @abstractmethod
    def local_memory(self, code: LoadsAndStores, size: int) -> str:
        """A pointer, valid throughout the function, to that many bytes for the gang."""

    @abstractmethod
    def shared_memory(self, code: LoadsAndStores, variable: ir.Variable) -> str:
        """A pointer to a shared variable."""

    @abstractmethod
    def barrier(self, code: LoadsAndStores) -> None: ...

    @abstractmethod
    def end_round(self, code: LoadsAndStores, leave: str) -> None:
        """Lets a loop be interrupted. `leave` is the terminator that gives up the function."""

    @abstractmethod
    def end_call(self, code: LoadsAndStores, leave: str) -> None:
        """Follows a call to a function that may have given up."""

    def approximate(self, code: LoadsAndStores, name: str, operands: Sequence[Value]) -> Value:
        """The hardware's own version of a primitive, for a function that is not exact."""
        raise NotImplementedError
