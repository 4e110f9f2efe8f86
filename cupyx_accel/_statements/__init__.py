"""The elementwise operations of unchanged programs, alone or joined within one statement."""
