"""Stands in for `cupti.cupti`."""

import enum
from types import SimpleNamespace as Namespace


class MockCupti:
    """Time passes only as launches say. Their records arrive at the end, the last first."""

    ActivityKind = enum.IntEnum("ActivityKind", "CONCURRENT_KERNEL MEMCPY MEMCPY2 MEMSET")
    ActivityMemcpyKind = enum.IntEnum("ActivityMemcpyKind", "HTOD DTOH DTOD")
    CallbackDomain = enum.IntEnum("CallbackDomain", "DRIVER_API RUNTIME_API")
    ApiCallbackSite = enum.IntEnum("ApiCallbackSite", "API_ENTER API_EXIT")
    cuptiError = LookupError

    def __init__(self):
        self.now, self.records, self.callback, self.enabled = 1, [], None, set()
        self.activity_enable, self.activity_disable = self.enabled.add, self.enabled.remove

    def subscribe(self, callback, data):
        if self.callback:
            raise LookupError("another subscriber")
        self.callback = callback

    def unsubscribe(self, subscriber):
        self.callback = None

    def get_callback_name(self, domain, number):
        return {1: "cuLaunchKernel", 2: "cuInit"}[number]

    def enable_callback(self, is_on, subscriber, domain, number):
        assert number == 1

    def activity_register_callbacks(self, ask, deliver):
        self.activity_flush_all = lambda flag: deliver(self.records[::-1])

    def get_timestamp(self):
        return self.now

    def launch(self, name, milliseconds, idle=0.0, **record):
        number, start = 3 * len(self.records) + 1, self.now + round(idle * 1e6)
        for site in self.ApiCallbackSite if self.callback else ():
            self.callback(None, 1, 1, Namespace(callback_site=site, correlation_id=number))
        self.now = start + round(milliseconds * 1e6)
        own = {"kind": 1, "name": name, "start": start, "end": self.now, "correlation_id": number}
        self.records += [Namespace(**own | record)] * bool(self.enabled)

    def launch_ours(self, *arguments):
        self.launch("ours", 2)
