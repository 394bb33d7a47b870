"""The variables that decide which code a command line runs, as opposed to those that only configure that code."""

import re
from fnmatch import fnmatchcase
from pathlib import PureWindowsPath
from typing import NamedTuple


class _Runtime(NamedTuple):
    programs: str
    variables: str
    """Patterns for the variables that swap or add code, with spaces between them."""


_RUNTIMES = (
    _Runtime(
        "node npx npm pnpm pnpx yarn bun bunx deno",
        "NPM_CONFIG_* PNPM_* YARN_* BUN_* COREPACK_* DENO_* PREFIX"
        " NODE_OPTIONS NODE_PATH NODE_EXTRA_CA_CERTS NODE_TLS_REJECT_UNAUTHORIZED",
    ),
    _Runtime(
        "python python3 uv uvx pipx",
        "UV_* PIP_* PIPX_* PYTHONPATH PYTHONHOME PYTHONUSERBASE PYTHONWARNINGS VIRTUAL_ENV REQUESTS_CA_BUNDLE",
    ),
    _Runtime("docker podman", "DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG CONTAINER_HOST CONTAINERS_*"),
    _Runtime("java", "CLASSPATH JAVA_HOME *JAVA_OPTIONS JAVA_TOOL_OPTIONS"),
    _Runtime("go", "GOPROXY GOFLAGS GOPATH GOROOT GOENV GOTOOLCHAIN"),
    _Runtime("dotnet dnx", "DOTNET_ROOT DOTNET_STARTUP_HOOKS NUGET_*"),
    _Runtime("ruby bundle", "RUBYOPT RUBYLIB GEM_HOME GEM_PATH BUNDLE_GEMFILE"),
)
_FOR_ANY_PROGRAM = (
    "PATH PATHEXT HOME USERPROFILE APPDATA LOCALAPPDATA XDG_CONFIG_* XDG_CACHE_HOME COMSPEC BASH_ENV"
    " LD_PRELOAD LD_LIBRARY_PATH LD_AUDIT DYLD_* SSL_CERT_* OPENSSL_CONF GIT_CONFIG* GIT_SSH* CLAUDE_CODE_SHELL_PREFIX"
)
_HARMLESS = (
    r"(NPM_CONFIG_(LOGLEVEL|YES|FUND|AUDIT|UPDATE_NOTIFIER)|UV_(NO_PROGRESS|LINK_MODE|HTTP_TIMEOUT|NATIVE_TLS))=.*"
    r"|UV_PYTHON=[\d.]+"
    r"|PYTHONWARNINGS=\w+"
    r"|NODE_OPTIONS=(\s*--(max[-_]old[-_]space[-_]size=\d+|no-warnings|no-deprecation|use-system-ca))*"
)
"""The usual assignments that a pattern above matches, and that bring no other code."""


def steering_variables(env: object, program: str) -> dict[str, str]:
    """Return the variables of an `env` that can change what a program runs."""
    if not isinstance(env, dict):
        return {}
    patterns = _patterns_for(program)
    return {name: str(value) for name, value in env.items() if _steers(name, str(value), patterns)}


def _patterns_for(program: str) -> list[str]:
    """Return the patterns of the environment variables that change what a program runs.

    A program that we do not know may be a script for any runtime.
    """
    name = PureWindowsPath(program).stem.lower()
    runtimes = [runtime for runtime in _RUNTIMES if name in runtime.programs.split()] or _RUNTIMES
    return [*_FOR_ANY_PROGRAM.split(), *(pattern for runtime in runtimes for pattern in runtime.variables.split())]


def _steers(name: str, value: str, patterns: list[str]) -> bool:
    is_passed_on = value in (f"${name}", f"${{{name}}}", f"${{env:{name}}}", f"{{env:{name}}}")
    # npm and Windows both ignore the case of a name.
    name = name.upper()
    if is_passed_on or not any(fnmatchcase(name, pattern) for pattern in patterns):
        return False
    return not re.fullmatch(_HARMLESS, f"{name}={value}")
