"""The site. Its source is the whole repository, so that links work both there and in a clone."""

project = "pcc_stats"
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "vignettes/*.py"]
extensions = ["myst_nb", "sphinx.ext.autodoc"]

nb_custom_formats = {".py": ["jupytext.reads", {"fmt": "py:percent"}]}
nb_execution_mode = "force"
nb_execution_timeout = 600
nb_execution_raise_on_error = True
nb_output_stderr = "remove"  # progress bars
nb_merge_streams = True
myst_heading_anchors = 3

default_role = "literal"
autodoc_default_options = {"members": True}
autodoc_typehints = "none"

html_theme = "furo"
html_title = "pcc_stats"
html_show_copyright = False
html_static_path = html_css_files = ["site.css"]
smartquotes = False  # they would spoil options that are quoted in prose
