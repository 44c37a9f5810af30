import statsmodels_cw

project = "statsmodels_cw"
author = "The statsmodels_cw developers"
copyright = author
release = statsmodels_cw.__version__

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc"]
exclude_patterns = ["_build"]
default_role = "code"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
numpydoc_show_class_members = False
autodoc_typehints = "none"
autodoc_member_order = "bysource"
html_theme_options = {"page_width": "1100px"}
