from http.server import ThreadingHTTPServer


class LocalServer(ThreadingHTTPServer):
    # With the default of 5, Linux resets some connections of a burst.
    request_queue_size = 1024
