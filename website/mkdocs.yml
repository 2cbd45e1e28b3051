# build.py adds the pages, the navigation and the language.
site_name: agentlab
site_description: Build a tool-calling LLM agent by hand, break it, and mend it.
use_directory_urls: false
exclude_docs: |
  notebooks/cases/*
  !notebooks/cases/handbook.md
  notebooks/service/page.html
hooks: [hooks.py]
extra_css: [assets/course.css]
extra_javascript: [assets/diagrams.js]
extra:
  generator: false
validation:
  anchors: warn
theme:
  name: material
  font: false  # it would come from another host
  icon:
    logo: material/tools
  features: [navigation.sections, navigation.footer, content.code.copy, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: indigo
      toggle: {icon: material/weather-night, name: "Dark · 深色"}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: indigo
      toggle: {icon: material/weather-sunny, name: "Light · 浅色"}
plugins:
  - search:
      lang: en  # jieba has cut the Chinese into words already
      separator: '[\s\u200b\-,:!=\[\]()"`/，。：；、（）“”？]+|\.(?!\d)'
markdown_extensions:
  - attr_list
  - md_in_html
  - tables
  - toc:
      permalink: true
  - pymdownx.highlight
  - pymdownx.superfences:
      custom_fences:
        - name: mermaid
          class: diagram
          format: !!python/name:pymdownx.superfences.fence_div_format
