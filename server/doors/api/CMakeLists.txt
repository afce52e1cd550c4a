add_library(ecsm_json_text STATIC json_text.cc)
target_link_libraries(ecsm_json_text PUBLIC ecsm_support PRIVATE nlohmann_json::nlohmann_json)

add_library(ecsm_api STATIC api_handler.cc)
target_link_libraries(ecsm_api PUBLIC ecsm_http ecsm_json_text ecsm_service)
