add_library(ecsm_aws_reader STATIC kms_request.cc)
target_link_libraries(ecsm_aws_reader PUBLIC ecsm_json_text ecsm_key_formats)

add_library(ecsm_aws_door STATIC aws_door.cc kms_answers.cc)
target_link_libraries(ecsm_aws_door PUBLIC ecsm_api PRIVATE ecsm_aws_reader nlohmann_json::nlohmann_json)
ecsm_compile_as_one(ecsm_aws_door)
