/* The few calls of Apple's Security and CoreFoundation that reach the Keychain, for Linux.
 * An item is a file in $STAND_IN_KEYCHAIN. Each read of one adds a line to "dialogs" there.
 * The files "refuse-read", "refuse-write", "refuse-delete" and "crash" make calls go wrong. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct { long size; char *bytes; } Data;
typedef struct { int count; void *keys[8], *values[8]; } Dictionary;
enum { NOT_FOUND = -25300, DUPLICATE = -25299, NOT_OWNER = -25244, CANCELLED = -128 };

#define NAME(name) void *name = #name;
NAME(kSecClass) NAME(kSecClassGenericPassword) NAME(kSecMatchLimit) NAME(kSecMatchLimitOne)
NAME(kSecAttrService) NAME(kSecAttrAccount) NAME(kSecReturnData) NAME(kSecValueData)
void kCFTypeDictionaryKeyCallBacks(void) {}
void kCFTypeDictionaryValueCallBacks(void) {}

Data *CFDataCreate(void *allocator, const char *bytes, long size) {
    Data *data = malloc(sizeof *data);
    *data = (Data){size, memcpy(calloc(size + 1, 1), bytes, size)};
    return data;
}
Data *CFStringCreateWithCString(void *a, const char *text) { return CFDataCreate(a, text, strlen(text)); }
Data *CFNumberCreate(void *allocator) { return CFDataCreate(allocator, "", 0); }
char *CFDataGetBytePtr(Data *data) { return data->bytes; }
long CFDataGetLength(Data *data) { return data->size; }
Dictionary *CFDictionaryCreate(void *allocator, void **keys, void **values, int count) {
    Dictionary *made = malloc(sizeof *made);
    made->count = count;
    memcpy(made->keys, keys, count * sizeof *keys);
    memcpy(made->values, values, count * sizeof *values);
    return made;
}

static Data *value(Dictionary *from, void *key) {
    for (int i = 0; i < from->count; i++) if (from->keys[i] == key) return from->values[i];
    abort();
}
static char *path(const char *name) {
    char *whole = malloc(4096);
    snprintf(whole, 4096, "%s/%s", getenv("STAND_IN_KEYCHAIN"), name);
    return whole;
}
static char *item(Dictionary *query) {
    char name[256];
    if (value(query, kSecClass) != kSecClassGenericPassword) abort();
    snprintf(name, sizeof name, "item %s %s", value(query, kSecAttrService)->bytes,
             value(query, kSecAttrAccount)->bytes);
    for (char *slash; (slash = strchr(name, '/'));) *slash = '.';
    return path(name);
}
static int exists(const char *file) { return !access(file, F_OK); }
static int store(const char *name, Data *data) {
    if (exists(path("crash"))) _exit(9);
    if (exists(path("refuse-write"))) return CANCELLED;
    FILE *file = fopen(name, "w");
    fwrite(data->bytes, 1, data->size, file);
    return fclose(file);
}

int SecItemAdd(Dictionary *query) {
    return exists(item(query)) ? DUPLICATE : store(item(query), value(query, kSecValueData));
}
int SecItemUpdate(Dictionary *query, Dictionary *changes) {
    return exists(item(query)) ? store(item(query), value(changes, kSecValueData)) : NOT_FOUND;
}
int SecItemDelete(Dictionary *query) {
    if (!exists(item(query))) return NOT_FOUND;
    return exists(path("refuse-delete")) ? NOT_OWNER : unlink(item(query));
}
int SecItemCopyMatching(Dictionary *query, Data **result) {
    static char bytes[1 << 20];
    if (!exists(item(query))) return NOT_FOUND;
    FILE *file = fopen(path("dialogs"), "a");
    fputs("asked\n", file);
    fclose(file);
    if (exists(path("refuse-read"))) return CANCELLED;
    file = fopen(item(query), "r");
    *result = CFDataCreate(NULL, bytes, fread(bytes, 1, sizeof bytes, file));
    return fclose(file);
}
