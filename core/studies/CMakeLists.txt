# The five papers, for `ecsm-bench studies`. Nothing here is linked into ecsmd or installed with the
# library.

find_package(PkgConfig REQUIRED)
pkg_check_modules(gmp REQUIRED IMPORTED_TARGET gmpxx gmp)

# The group laws and the P-384 methods, compiled for one instruction set.
function(ecsm_add_study_unit target)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/units/${target}.cc)
  file(CONFIGURE OUTPUT ${file} CONTENT [[
#define ECSM_TARGET @target@
#define ECSM_GROUPS groups_@target@
#define ECSM_P384_METHODS methods_@target@
#include "common/groups.cc"  // NOLINT(bugprone-suspicious-include)
#include "faz_hernandez/methods.cc"  // NOLINT(bugprone-suspicious-include)
]] @ONLY)
  set_source_files_properties(${file} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS
    "-O2;-fno-tree-vectorize;-fno-tree-slp-vectorize;-fno-stack-protector;${ECSM_FLAGS_${target}}")
  target_sources(ecsm_study_methods PRIVATE ${file})
endfunction()

add_library(ecsm_study_methods STATIC
  arruda/multiplier.cc arruda/threaded_curve.cc
  common/curve.cc common/group.cc common/reference.cc common/sequential.cc common/tau_naf.cc
  faz_hernandez/protocols.cc
  partition/execution.cc partition/plan.cc
  robert/multiplier.cc
  wu/traces.cc)
ecsm_add_study_unit(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  ecsm_add_study_unit(adx)
endif()
target_include_directories(ecsm_study_methods PUBLIC .)
target_link_libraries(ecsm_study_methods
  PUBLIC ecsm::core PkgConfig::gmp PRIVATE ecsm_core_internals OpenSSL::Crypto)

add_library(ecsm_studies STATIC
  arruda/study.cc faz_hernandez/study.cc gunner/experiment.cc gunner/study.cc report/heat.cc
  report/table.cc robert/study.cc studies.cc wu/study.cc)
target_link_libraries(ecsm_studies PUBLIC ecsm_study_methods ecsm_bench)
target_compile_options(ecsm_studies PRIVATE -O1)  # It only arranges and prints.
target_link_libraries(ecsm-bench PRIVATE ecsm_studies)

ecsm_add_test(studies_test
  SOURCES
    tests/arruda_test.cc tests/faz_hernandez_test.cc tests/groups_test.cc tests/partition_test.cc
    tests/robert_test.cc tests/wu_test.cc
  LIBRARIES ecsm_study_methods)
ecsm_compile_as_one(ecsm_study_methods ecsm_studies)

# Optional. ECSM_MPI_PREFIX is one more place to look.
find_program(ECSM_OMPI_INFO ompi_info HINTS ${ECSM_MPI_PREFIX}/bin)
set(mpiexec "")
if(ECSM_OMPI_INFO)
  cmake_path(GET ECSM_OMPI_INFO PARENT_PATH programs)
  find_program(MPIEXEC_EXECUTABLE NAMES mpiexec.openmpi mpiexec HINTS ${programs})
  find_program(MPI_CXX_COMPILER NAMES mpicxx.openmpi mpicxx HINTS ${programs})
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS CXX)
endif()
if(MPI_CXX_FOUND)
  set(mpiexec ${MPIEXEC_EXECUTABLE})
  add_executable(ecsm-gunner-mpi gunner/mpi_main.cc)
  target_compile_options(ecsm-gunner-mpi PRIVATE -O1)
  target_link_libraries(ecsm-gunner-mpi PRIVATE ecsm_studies MPI::MPI_CXX)
  # Open MPI's prefix may hold its own copies of our libraries, so it comes last.
  cmake_path(GET OPENSSL_CRYPTO_LIBRARY PARENT_PATH our_libraries)
  set_target_properties(ecsm-gunner-mpi PROPERTIES SKIP_BUILD_RPATH ON)
  target_link_options(ecsm-gunner-mpi PRIVATE "LINKER:-rpath,${our_libraries}")
  add_dependencies(ecsm-bench ecsm-gunner-mpi)
endif()
target_compile_definitions(ecsm_studies PRIVATE ECSM_MPIEXEC="${mpiexec}")

# The program as a user runs it. It checks every product, on 2 and 4 MPI ranks too.
add_test(NAME studies_quick COMMAND ecsm-bench studies robert arruda faz-hernandez wu --quick)
add_test(NAME studies_gunner_mpi COMMAND ecsm-bench studies gunner --quick)
set_tests_properties(studies_gunner_mpi PROPERTIES SKIP_REGULAR_EXPRESSION "MPI ranks: skipped")
# Their threads are pinned, and spin while they wait.
set_tests_properties(studies_quick studies_gunner_mpi PROPERTIES RUN_SERIAL ON)
