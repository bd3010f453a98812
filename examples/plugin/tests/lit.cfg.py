from gpuopt.tools.lit_config import configure

configure(config, __file__)  # noqa: F821 (lit defines `config`)
