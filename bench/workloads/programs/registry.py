"""The programs by their names, each with its field."""

PROGRAMS = {}


def program(field):
    def register(function):
        PROGRAMS[function.__name__.replace("_", " ")] = field, function
        return function

    return register
