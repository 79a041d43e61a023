import subprocess


def self_signed(folder, name):
    """The paths of a certificate and its key. `name` is such as `DNS:example.test` or `IP:127.0.0.1`."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test"
    extensions = ["-addext", f"subjectAltName={name}", "-addext", "basicConstraints=critical,CA:FALSE"]
    subprocess.run(
        [*request.split(), *extensions, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    return certificate, key
