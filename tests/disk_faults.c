// Makes a folder's disk fail, for a program that is started with this library in LD_PRELOAD.
//
// FAULTY_FOLDER names the folder, and FAULT_SWITCH a symbolic link whose target names the fault:
//
//   full    no file can grow past its last page, and the disk reports no free space
//   low     the disk only reports little free space
//   write   every write fails with EIO
//   sync    writes reach the page cache, and every sync fails with EIO
//   meta    only LMDB's write of its meta page does so
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

enum { kPageBytes = 4096, kFewBlocks = 1000 };

static bool IsOn(const char* fault) {
  char name[NAME_MAX] = "";
  return readlink(getenv("FAULT_SWITCH"), name, sizeof name - 1) > 0 && strcmp(name, fault) == 0;
}

static bool PathHas(int file, const char* part) {
  char link[NAME_MAX];
  char path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  return readlink(link, path, sizeof path - 1) > 0 && strstr(path, part) != NULL;
}

static bool Strikes(const char* fault, int file) {
  return IsOn(fault) && PathHas(file, getenv("FAULTY_FOLDER"));
}

static int Fail(int code) {
  errno = code;
  return -1;
}

// How many bytes can be written from `offset` on.
static off_t Room(int file, off_t offset) {
  struct stat status;
  if (!Strikes("full", file) || fstat(file, &status) != 0) return LONG_MAX;
  return (status.st_size + kPageBytes - 1) / kPageBytes * kPageBytes - offset;
}

// With no offset it writes where the file stands.
static ssize_t Write(int file, const void* bytes, size_t size, const off_t* offset) {
  if (Strikes("write", file)) return Fail(EIO);
  const off_t room = Room(file, offset != NULL ? *offset : lseek(file, 0, SEEK_CUR));
  if (room <= 0) return Fail(ENOSPC);
  if (size > (size_t)room) size = room;
  const ssize_t written =
      offset != NULL ? REAL(pwrite)(file, bytes, size, *offset) : REAL(write)(file, bytes, size);
  const bool sync_fails = Strikes("sync", file) || (IsOn("meta") && PathHas(file, "data.mdb"));
  return sync_fails && (fcntl(file, F_GETFL) & O_DSYNC) != 0 ? Fail(EIO) : written;
}

ssize_t write(int file, const void* bytes, size_t size) { return Write(file, bytes, size, NULL); }

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  return Write(file, bytes, size, &offset);
}

ssize_t writev(int file, const struct iovec* pieces, int count) {
  off_t size = 0;
  for (int i = 0; i < count; ++i) size += pieces[i].iov_len;
  if (Strikes("write", file)) return Fail(EIO);
  if (size > Room(file, lseek(file, 0, SEEK_CUR))) return Fail(ENOSPC);
  return REAL(writev)(file, pieces, count);
}

int posix_fallocate(int file, off_t offset, off_t size) {
  return size > Room(file, offset) ? ENOSPC : REAL(posix_fallocate)(file, offset, size);
}

int fsync(int file) { return Strikes("sync", file) ? Fail(EIO) : REAL(fsync)(file); }

int fdatasync(int file) { return Strikes("sync", file) ? Fail(EIO) : REAL(fdatasync)(file); }

int statvfs(const char* path, struct statvfs* disk) {
  const int result = REAL(statvfs)(path, disk);
  if (IsOn("full")) disk->f_bavail = 0;
  if (IsOn("low")) disk->f_bavail = kFewBlocks;
  return result;
}
