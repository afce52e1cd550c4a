// Lets SQLite write to an open file that has no name, so that a killed backup leaves nothing. It is
// a "virtual file system" of one file, whose name is the descriptor's number.
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string>

#include "store/sqlite_connection.h"

namespace ecsm::server {
namespace {

struct OpenFile {
  sqlite3_file base;
  int descriptor;
};

int DescriptorOf(sqlite3_file* file) { return reinterpret_cast<OpenFile*>(file)->descriptor; }

int ReadAt(sqlite3_file* file, void* bytes, int size, sqlite3_int64 offset) {
  std::memset(bytes, 0, size);
  const ssize_t count = pread(DescriptorOf(file), bytes, size, offset);
  if (count < 0) return SQLITE_IOERR_READ;
  return count == size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

int WriteAt(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
  const ssize_t count = pwrite(DescriptorOf(file), bytes, size, offset);
  if (count < 0) return SQLITE_IOERR_WRITE;
  return count == size ? SQLITE_OK : SQLITE_FULL;
}

const sqlite3_io_methods& FileMethods() {
  static const sqlite3_io_methods methods = [] {
    // The file is the caller's alone, and the caller syncs and closes it.
    const auto nothing_to_do = [](auto...) { return SQLITE_OK; };
    sqlite3_io_methods made{};
    made.iVersion = 1;
    made.xClose = nothing_to_do;
    made.xSync = made.xLock = made.xUnlock = nothing_to_do;
    made.xRead = ReadAt;
    made.xWrite = WriteAt;
    made.xTruncate = [](sqlite3_file* file, sqlite3_int64 size) {
      return ftruncate(DescriptorOf(file), size) == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
    };
    made.xFileSize = [](sqlite3_file* file, sqlite3_int64* size) {
      *size = lseek(DescriptorOf(file), 0, SEEK_END);
      return *size >= 0 ? SQLITE_OK : SQLITE_IOERR_FSTAT;
    };
    made.xCheckReservedLock = [](sqlite3_file*, int* held) { return *held = 0; };
    made.xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; };
    made.xSectorSize = [](sqlite3_file*) { return 4096; };
    made.xDeviceCharacteristics = [](sqlite3_file*) { return 0; };
    return made;
  }();
  return methods;
}

const char* FileSystem() {
  static sqlite3_vfs system = [] {
    sqlite3_vfs made = *sqlite3_vfs_find(nullptr);
    made.zName = "ecsm-descriptor";
    made.xOpen = [](sqlite3_vfs*, const char* name, sqlite3_file* file, int flags, int* granted) {
      file->pMethods = nullptr;
      if ((flags & SQLITE_OPEN_MAIN_DB) == 0) return SQLITE_CANTOPEN;
      *reinterpret_cast<OpenFile*>(file) = {{&FileMethods()}, std::stoi(name)};
      if (granted != nullptr) *granted = flags;
      return SQLITE_OK;
    };
    made.xFullPathname = [](sqlite3_vfs*, const char* name, int size, char* full) {
      sqlite3_snprintf(size, full, "%s", name);
      return SQLITE_OK;
    };
    made.xAccess = [](sqlite3_vfs*, const char*, int, int* exists) { return *exists = 0; };
    made.xDelete = [](sqlite3_vfs*, const char*, int) { return SQLITE_OK; };
    return made;
  }();
  sqlite3_vfs_register(&system, /*makeDflt=*/0);
  return system.zName;
}

}  // namespace

Database::Connected ConnectToNewSqlite(int descriptor) {
  return SqliteConnection::OpenNew(std::to_string(descriptor), FileSystem());
}

}  // namespace ecsm::server
