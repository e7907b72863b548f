/*
 * A ConnectX chip as mstflint's tools reach it, for LD_PRELOAD.
 *
 * The tools read and write five registers in a function's PCI configuration
 * space. Behind those is the chip's mailbox, and behind that are its access
 * registers. All state is in files, so that processes share it. store.go
 * describes them.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <endian.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CONTROL = 0x44, COUNTER = 0x48, SEMAPHORE = 0x4c, ADDRESS = 0x50, DATA = 0x54, IDENTITY = 0x80 };
enum { SPACE_EXTENDED = 1, SPACE_CHIP = 2, SPACE_MAILBOX = 3, SPACE_SEMAPHORE = 0xa };
enum { OK = 0, NO_OPCODE = 1, NO_REGISTER = 4, BAD_PARAMETER = 7, INTERNAL_ERROR = 0x70 };
enum { MNVDA = 0x9024, MNVDI = 0x9025, MFRL = 0x9028, MNVQC = 0x9030, MNVIA = 0x9033, MNVGN = 0x9035, MCQI = 0x9061, MQIS = 0x9064 };
enum { MAILBOX_START = 0x100000, MAILBOX_SIZE = 0x340, MAX_TLV = 256, MAX_FD = 1024 };

/* A function's config file. The identity tells it from a real device's. */
struct config {
	uint32_t words[IDENTITY / 4];
	struct identity {
		char magic[8];
		uint32_t hardware_id, function;
		char chip[32];
	} identity;
};

/* A chip's mailbox file. The data is big-endian. */
struct mailbox {
	uint32_t semaphore, command, data[MAILBOX_SIZE / 4];
};

/* The functions that the tool has open, by file descriptor. */
static struct function {
	struct config *config;
	struct mailbox *mailbox;
	int chip_dir;
} functions[MAX_FD];

static uint32_t get(const uint32_t *words, int offset) { return be32toh(words[offset / 4]); }
static void put(uint32_t *words, int offset, uint32_t value) { words[offset / 4] = htobe32(value); }

/* load reads from the chip's file DIR/KEY, and returns -1 if there is none. */
static ssize_t load(struct function *f, const char *dir, uint32_t key, void *to, size_t size, off_t offset)
{
	char name[32];
	snprintf(name, sizeof name, "%s/%08x", dir, key);
	int fd = openat(f->chip_dir, name, O_RDONLY);
	if (fd < 0)
		return -1;
	ssize_t count = syscall(SYS_pread64, fd, to, size, offset);
	close(fd);
	return count;
}

/* The tools leave the function out of a per-function TLV's type. It is the one that they opened. */
static uint32_t tlv_key(struct function *f, uint32_t type)
{
	return type >> 24 == 3 ? type | f->config->identity.function << 10 : type;
}

static int tlv_exists(struct function *f, uint32_t key) { return load(f, "default", key, NULL, 0, 0) == 0; }

static int read_tlv(struct function *f, uint32_t *reg, size_t size)
{
	static const char *columns[] = {"next", "current", "default", "default"};
	uint32_t key = tlv_key(f, get(reg, 4));
	if (load(f, columns[get(reg, 0) >> 22 & 3], key, reg + 3, size, 0) < 0 && load(f, "default", key, reg + 3, size, 0) < 0)
		return BAD_PARAMETER;
	return OK;
}

static int write_tlv(struct function *f, uint32_t *reg, size_t size)
{
	char name[32];
	uint32_t key = tlv_key(f, get(reg, 4));
	if (!tlv_exists(f, key))
		return BAD_PARAMETER;
	snprintf(name, sizeof name, "next/%08x", key);
	int fd = openat(f->chip_dir, name, O_WRONLY | O_CREAT, 0644);
	int written = write(fd, reg + 3, size) == (ssize_t)size && fsync(fd) == 0;
	close(fd);
	return written ? OK : INTERNAL_ERROR;
}

static int forget_tlv(struct function *f, uint32_t *reg)
{
	char name[32];
	snprintf(name, sizeof name, "next/%08x", tlv_key(f, get(reg, 4)));
	unlinkat(f->chip_dir, name, 0);
	return OK;
}

static int forget_all_tlvs(struct function *f)
{
	DIR *next = fdopendir(openat(f->chip_dir, "next", O_RDONLY));
	if (!next)
		return INTERNAL_ERROR;
	for (struct dirent *entry; (entry = readdir(next));)
		unlinkat(dirfd(next), entry->d_name, 0);
	closedir(next);
	return OK;
}

static int is_tlv(const struct dirent *entry) { return entry->d_name[0] != '.'; }

/* The backup command walks the stored TLVs. The pointer counts them, and comes back as zero after the last. */
static int next_tlv(struct function *f, uint32_t *reg)
{
	struct dirent **names;
	int count = scandirat(f->chip_dir, "next", &names, is_tlv, alphasort), at = get(reg, 0);
	if (count < 0)
		return INTERNAL_ERROR;
	put(reg, 0, at < count ? at + 1 : 0);
	if (at < count) {
		uint32_t key = strtoul(names[at]->d_name, NULL, 16);
		put(reg, 0x10, load(f, "next", key, reg + 0x1c / 4, 128, 0));
		put(reg, 0x14, key);
	}
	while (count--)
		free(names[count]);
	free(names);
	return OK;
}

/* Text, such as the card's name, is read a piece at a time. */
static int read_text(struct function *f, uint32_t *reg)
{
	char whole[256];
	uint32_t key = (get(reg, 0) & 0xff) << 16 | MQIS, offset = get(reg, 8) >> 16;
	ssize_t total = load(f, "registers", key, whole, sizeof whole, 0);
	if (total < 0)
		return BAD_PARAMETER;
	put(reg, 4, total);
	put(reg, 8, offset << 16 | load(f, "registers", key, reg + 4, 8, offset));
	return OK;
}

/* A register with a file answers with it. The request stays in DIR/ID for a test to see. */
static int fixed_register(struct function *f, uint32_t id, int writing, uint32_t *reg, size_t room)
{
	char name[32];
	snprintf(name, sizeof name, "%s/%08x", writing ? "written" : "asked", id);
	int fd = openat(f->chip_dir, name, O_WRONLY | O_CREAT, 0644);
	if (fd >= 0) {
		ssize_t count = write(fd, reg, room);
		close(fd);
		if (count < 0)
			return INTERNAL_ERROR;
	}
	return load(f, "registers", id, reg, room, 0) < 0 ? NO_REGISTER : OK;
}

static int access_register(struct function *f, uint32_t id, int writing, uint32_t *reg)
{
	size_t room = MAILBOX_SIZE - 0x14, size = get(reg, 0) & 0x1ff;
	switch (id) {
	case MNVQC: /* readable and writable, in the newest version */
		put(reg, 4, tlv_exists(f, tlv_key(f, get(reg, 0))) ? 0xf3 : 0);
		return OK;
	case MNVDA:
		if (size > MAX_TLV)
			return BAD_PARAMETER;
		return writing ? write_tlv(f, reg, size) : read_tlv(f, reg, size);
	case MNVDI:
		return forget_tlv(f, reg);
	case MNVIA:
		return forget_all_tlvs(f);
	case MNVGN:
		return next_tlv(f, reg);
	case MFRL: /* accepted, so that a set asks for a reboot and not for a power cycle */
		return OK;
	case MQIS:
		return read_text(f, reg);
	case MCQI: /* the answer follows the question */
		return load(f, "registers", (get(reg, 8) & 0x1f) << 16 | id, reg + 3, room - 12, 12) < 0 ? BAD_PARAMETER : OK;
	default:
		return fixed_register(f, id, writing, reg, room);
	}
}

static int run_command(struct function *f, uint32_t opcode)
{
	uint32_t *data = f->mailbox->data;
	if (opcode == 0x8400) { /* capabilities: only access to any register, which mstreg asks for */
		memset(data, 0, MAILBOX_SIZE);
		put(data, 0, 1 << 29);
		return OK;
	}
	if (opcode != 0x9001)
		return NO_OPCODE;
	uint32_t request = get(data, 4);
	int status = access_register(f, request >> 16, (request >> 8 & 0x7f) == 2, data + 0x14 / 4);
	put(data, 0, (get(data, 0) & ~0x7f00u) | status << 8);
	put(data, 4, request | 1 << 15);
	return OK;
}

/* A semaphore always takes zero, and anything else only while it is free. */
static void write_semaphore(uint32_t *semaphore, uint32_t value)
{
	if (value == 0)
		__atomic_store_n(semaphore, 0, __ATOMIC_SEQ_CST);
	else
		__sync_bool_compare_and_swap(semaphore, 0, value);
}

static int in_mailbox(uint32_t address) { return address - MAILBOX_START < MAILBOX_SIZE; }

static uint32_t read_space(struct function *f, uint32_t space, uint32_t address)
{
	if (space == SPACE_CHIP && address == 0xf0014)
		return f->config->identity.hardware_id;
	if (space == SPACE_SEMAPHORE && address == 0)
		return f->mailbox->semaphore;
	if (space == SPACE_MAILBOX && address == 0)
		return f->mailbox->command;
	if (space == SPACE_MAILBOX && address == 0x1000)
		return MAILBOX_SIZE;
	if (space == SPACE_MAILBOX && in_mailbox(address))
		return get(f->mailbox->data, address - MAILBOX_START);
	return 0;
}

static void write_space(struct function *f, uint32_t space, uint32_t address, uint32_t value)
{
	if (space == SPACE_SEMAPHORE && address == 0)
		write_semaphore(&f->mailbox->semaphore, value);
	else if (space == SPACE_MAILBOX && address == 0) /* bit 0 starts the command */
		f->mailbox->command = value & 1 ? (value & 0xffff0000) | run_command(f, value >> 16) << 8 : value;
	else if (space == SPACE_MAILBOX && in_mailbox(address))
		put(f->mailbox->data, address - MAILBOX_START, value);
}

static void write_gateway(struct function *f, off_t offset, uint32_t value)
{
	uint32_t *words = f->config->words, space = (offset == CONTROL ? value : words[CONTROL / 4]) & 0xffff;
	switch (offset) {
	case CONTROL: /* bit 29 says that the space exists */
		words[CONTROL / 4] = space | ((space >= SPACE_EXTENDED && space <= SPACE_MAILBOX) || space == SPACE_SEMAPHORE) << 29;
		break;
	case SEMAPHORE:
		write_semaphore(&words[SEMAPHORE / 4], value);
		break;
	case ADDRESS: /* bit 31 asks for a write, and is inverted when the access is done */
		if (value >> 31)
			write_space(f, space, value & 0x3fffffff, words[DATA / 4]);
		else
			words[DATA / 4] = read_space(f, space, value & 0x3fffffff);
		words[ADDRESS / 4] = value ^ 1u << 31;
		break;
	case DATA:
		words[DATA / 4] = value;
	}
}

static void *map(int fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED) {
		perror("emulated chip");
		abort();
	}
	return memory;
}

/* attach leaves every file alone but the config file of an emulated function. */
static struct function attach(int fd)
{
	struct identity identity;
	char dir[PATH_MAX];
	if (syscall(SYS_pread64, fd, &identity, sizeof identity, IDENTITY) != sizeof identity || memcmp(identity.magic, "emulated", 8))
		return (struct function){0};
	snprintf(dir, sizeof dir, "%s/chips/%.31s", getenv("CHIP_STORE"), identity.chip);
	int chip_dir = openat(AT_FDCWD, dir, O_RDONLY | O_CLOEXEC), mailbox = openat(chip_dir, "mailbox", O_RDWR);
	struct function f = {map(fd, sizeof *f.config), map(mailbox, sizeof *f.mailbox), chip_dir};
	close(mailbox);
	return f;
}

static struct function *gateway(int fd, size_t size, off_t offset)
{
	int ours = fd >= 0 && fd < MAX_FD && functions[fd].config;
	return ours && size == 4 && offset >= CONTROL && offset <= DATA ? &functions[fd] : NULL;
}

int open64(const char *path, int flags, ...)
{
	va_list rest;
	va_start(rest, flags);
	int fd = openat(AT_FDCWD, path, flags, flags & O_CREAT ? va_arg(rest, int) : 0);
	va_end(rest);
	if (fd >= 0 && fd < MAX_FD)
		functions[fd] = (flags & O_ACCMODE) == O_RDWR ? attach(fd) : (struct function){0};
	return fd;
}

ssize_t pread64(int fd, void *to, size_t size, off64_t offset)
{
	struct function *f = gateway(fd, size, offset);
	if (!f)
		return syscall(SYS_pread64, fd, to, size, offset);
	uint32_t *word = &f->config->words[offset / 4];
	uint32_t value = offset == COUNTER ? __sync_add_and_fetch(word, 2) | 1 : *word; /* a ticket is never zero */
	memcpy(to, &value, 4);
	return 4;
}

ssize_t pwrite64(int fd, const void *from, size_t size, off64_t offset)
{
	struct function *f = gateway(fd, size, offset);
	if (!f)
		return syscall(SYS_pwrite64, fd, from, size, offset);
	uint32_t value;
	memcpy(&value, from, 4);
	write_gateway(f, offset, value);
	return 4;
}

/*
 * The tools lock a file around each single pread and pwrite, two million calls in a full query, which takes
 * most of its time. Those accesses are atomic here, and the two semaphores keep whole operations apart.
 */
int flock(int fd, int operation)
{
	(void)fd, (void)operation;
	return 0;
}
