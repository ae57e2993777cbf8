"""Records the calls of a function, to test what a cache recomputes."""


def record_calls(monkeypatch, owner, name):
    """Wrap `owner.name`, and return the list that receives each call's positional arguments."""
    function, calls = getattr(owner, name), []

    def record_call(*arguments, **keywords):
        calls.append(arguments)
        return function(*arguments, **keywords)

    monkeypatch.setattr(owner, name, record_call)
    return calls
