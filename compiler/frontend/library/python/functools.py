"""Functions on functions."""

from typing import Any


def partial(function: Any, /, *first: Any, **fixed: Any) -> Any:
    return lambda *rest, **keywords: function(*first, *rest, **{**fixed, **keywords})


def reduce(function: Any, iterable: Any, *initial: Any) -> Any:
    result, *rest = *initial, *iterable
    for value in rest:
        result = function(result, value)
    return result


def wraps(wrapped: Any, *_: Any, **__: Any) -> Any:
    return lambda wrapper: update_wrapper(wrapper, wrapped)


def update_wrapper(wrapper: Any, wrapped: Any) -> Any:
    wrapper.__name__ = getattr(wrapped, "__name__", "wrapper")
    wrapper.__wrapped__ = wrapped
    return wrapper


def cache(function: Any) -> Any:
    results = {}

    def cached(*arguments: Any, **keywords: Any) -> Any:
        key = (arguments, tuple(keywords.items()))
        if key not in results:
            results[key] = function(*arguments, **keywords)
        return results[key]

    return update_wrapper(cached, function)


def lru_cache(maxsize: Any = 128, typed: bool = False) -> Any:
    return cache(maxsize) if callable(maxsize) else cache


cached_property = property
