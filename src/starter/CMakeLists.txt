podium_layer(starter base storage values records engine project)
include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
podium_embed(starter ${PROJECT_SOURCE_DIR}/templates starter/template_files.h podium::starter TemplateFiles)
