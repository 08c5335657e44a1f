/* What src/base promises on every system. It works in the folder that it is started in. */
#include <stdatomic.h>

#include "base/lines.h"
#include "base/map.h"
#include "base/pool.h"
#include "base/process.h"
#include "base/program/program.h"
#include "base/store.h"
#include "base/system.h"
#include "base/thread.h"
#include "check.h"

#define TOP "base-é日本😀"
#define TEXT "one\r\ntwo\x1A\nthree"

static const char *const odd_words[] = {"",       "a b",           "\"", "a\\\"b\\", "\\\\ c\\\\",
                                        "é日本😀", "%PATH% $HOME *"};
static el_arena arena;

static bool note_name(void *names, const char *name, el_error *unused)
{
    (void)unused;
    el_putf(names, "%s;", name);
    return true;
}

static void files(void)
{
    el_buffer text = {0};
    el_file *file;
    char some[4] = "";
    CHECK(el_replace_text(TOP "/ü/b", el_str_of("old"), &err));
    CHECK(el_replace_text(TOP "/ü/b", el_str_of(TEXT), &err));
    CHECK(el_replace_text(TOP "/a", el_str_of(""), &err));
    CHECK(el_walk(TOP, true, note_name, &text, &err) && !strcmp(text.data, "a;ü/b;"));
    CHECK(el_path_stat(TOP "/ü", NULL) == EL_PATH_FOLDER && !el_path_is_regular(TOP));
    CHECK(el_is_same_file(TOP "/a", el_path_absolute(TOP "/ü/../a", &arena)));
    CHECK(!el_is_same_file(TOP "/a", TOP "/ü/b") && el_free_space(TOP) > 0);
    const char *top = el_path_real(TOP, &arena), *below = el_path_real(TOP "/ü/../ü", &arena);
    CHECK(el_path_is_inside(below, top) && !el_path_is_inside(top, top));
    CHECK(!el_path_is_inside("/ab", "/a") && el_path_is_inside("/a", "/"));
    CHECK(!el_path_real(TOP "/none", &arena));
    CHECK(el_check_writable(TOP "/c", &err) && !el_check_writable(TOP "/a/c", &err));
    CHECK(!el_read_file(&text, TOP "/none", 9, &err) && err.status == ELIGO_ERR_NOT_FOUND);

    CHECK(el_file_open(&file, TOP "/ü/b", &err) && file->size == strlen(TEXT));
    CHECK(!memcmp(file->data, TEXT, file->size));
    CHECK(el_file_read(file, some, 5, 3, &err) && !strcmp(some, "two"));
    CHECK(!el_file_read(file, some, file->size - 1, 3, &err));
    el_file_close(file);

    el_lines lines;
    bool got;
    CHECK(el_lines_open(&lines, TOP "/ü/b", &err));
    while (el_lines_next(&lines, &got, &err) && got)
        continue;
    CHECK(lines.number == 3 && lines.crlf);
    el_lines_close(&lines);
    CHECK(el_remove(TOP "/ü/b", &err) && el_remove(TOP "/ü/b", &err));
    el_buffer_free(&text);
}

#define BYTES(literal) ((el_str){literal, sizeof(literal) - 1})

/* `wanted` is the text, or the message of a refusal. */
static bool decodes_to(el_str bytes, const char *wanted)
{
    el_buffer text = {0};
    const bool ok = el_decode_text(&text, bytes, &err);
    const bool same = el_str_is(ok ? el_buffer_str(&text) : el_str_of(err.message), wanted);
    el_buffer_free(&text);
    return same;
}

/* Each system has its own iconv, and they must agree. */
static void encodings(void)
{
    CHECK(decodes_to(BYTES("\xFF\xFE\xE9\0\x3D\xD8\0\xDE"), "é😀"));
    CHECK(decodes_to(BYTES("\xFE\xFF\0\xE9\xD8\x3D\xDE\0"), "é😀"));
    CHECK(decodes_to(BYTES("\xFF\xFE\0\0\xE9\0\0\0\0\xF6\1\0"), "é😀"));
    CHECK(decodes_to(BYTES("\0\0\xFE\xFF\0\0\0\xE9\0\1\xF6\0"), "é😀"));
    CHECK(decodes_to(BYTES("\0x\0y\xFE\xFF"), "xy\xEF\xBB\xBF"));
    CHECK(decodes_to(BYTES("\xE9 \x80\x81\x8D\x8F\x90\x9D\x9F"),
                     "é €\xC2\x81\xC2\x8D\xC2\x8F\xC2\x90\xC2\x9DŸ"));
    CHECK(decodes_to(BYTES("\xFF\xFEx\0\x3D\xD8y\0"), "byte 4: not valid UTF-16"));
    CHECK(decodes_to(BYTES("\xFF\xFEx\0\0\xDE\0\xDE"), "byte 4: not valid UTF-16"));
    CHECK(decodes_to(BYTES("\xFF\xFEx\0\x3D\xD8"), "byte 4: not valid UTF-16"));
    CHECK(decodes_to(BYTES("\xFF\xFEx\0y"), "byte 4: not valid UTF-16"));
    CHECK(decodes_to(BYTES("\xFF\xFE\0\0x\0\0\0\0\0\x11\0"), "byte 8: not valid UTF-32"));
    CHECK(decodes_to(BYTES("\xFF\xFE\0\0\0\xD8\0\0"), "byte 4: not valid UTF-32"));

    el_buffer bytes = {0}, text = {0};
    for (int i = 0; i < 50000; i++) { /* several of the converter's blocks */
        el_put(&bytes, "\x80");
        el_put(&text, "€");
    }
    CHECK(decodes_to(el_buffer_str(&bytes), text.data));
    el_buffer_cut(&text, 0);
    CHECK(el_decode_damaged(&text, BYTES("\0\xDEx\0\0\0\x3D\xD8\0\xDEy"), (el_encoding){.unit = 2},
                            &err));
    CHECK(!strcmp(text.data, "\uFFFDx\uFFFD😀\uFFFD"));
    el_buffer_free(&bytes);
    el_buffer_free(&text);
}

static void long_paths(void)
{
    uint64_t size;
    const char *path = el_arena_format(&arena, TOP "/%0150d/%0150d/file", 1, 2);
    CHECK(el_replace_text(path, el_str_of("far"), &err));
    CHECK(el_path_stat(path, &size) == EL_PATH_FILE && size == 3 && el_remove(path, &err));
}

static void appending_and_locks(void)
{
    el_output first, second;
    el_buffer text = {0};
    bool held;
    CHECK(el_output_open(&first, TOP "/a", &err) && el_output_open(&second, TOP "/a", &err));
    CHECK(el_output_try_lock(&first, &held, &err) && held);
    CHECK(el_output_try_lock(&second, &held, &err) && !held);
    CHECK(el_output_write(&first, "12\n45", 5, &err) && el_output_cut(&first, 3, &err));
    CHECK(el_output_write(&second, "x", 1, &err) && el_output_sync(&second, &err));
    CHECK(el_read_file(&text, TOP "/a", 9, &err) && !strcmp(text.data, "12\nx"));
    el_output_close(&first);
    CHECK(el_output_try_lock(&second, &held, &err) && held);
    el_output_close(&second);
    CHECK(el_remove(TOP "/a", &err));
    el_prune(TOP);
    CHECK(el_path_stat(TOP, NULL) == EL_PATH_MISSING);
    el_buffer_free(&text);
}

static void add_task(void *sum, size_t task, size_t worker)
{
    (void)worker;
    *(atomic_size_t *)sum += task;
}

static void threads_and_memory(void)
{
    atomic_size_t sum = 0;
    el_pool *pool;
    el_pages pages;
    el_lock lock;
    el_lock_init(&lock);
    el_lock_take(&lock);
    el_lock_wait_for(&lock, 0.01); /* nobody notifies, so it must time out */
    el_lock_drop(&lock);
    el_lock_destroy(&lock);
    CHECK(el_pool_open(&pool, 4, &err));
    for (int round = 0; round < 3; round++) {
        el_sleep(0.01); /* so that they have to be woken */
        el_pool_acquire(pool);
        el_pool_run(pool, 1000, add_task, &sum);
        el_pool_release(pool);
    }
    el_pool_close(pool);
    CHECK(sum == (size_t)3 * 499500);
    CHECK(el_pages_alloc(&pages, 5 << 20) && !((char *)pages.data)[pages.size - 1]);
    el_pages_free(&pages);
    CHECK(el_available_cores() >= 1 && el_peak_memory() > 0 &&
          el_total_memory() > el_peak_memory());
    CHECK(el_set_environment("ELIGO_TEST", "é日本") &&
          !strcmp(el_environment(&arena, "ELIGO_TEST"), "é日本"));
}

/* The program that children() starts. */
static int be_the_child(int argc, char **argv)
{
    el_buffer input = {0};
    if (!strcmp(argv[1], "sleep"))
        el_sleep(600);
    CHECK(argc == 2 + EL_COUNT(odd_words) && el_read_file(&input, NULL, 99, &err));
    for (size_t i = 0; i < EL_COUNT(odd_words); i++)
        CHECK(!strcmp(argv[2 + i], odd_words[i]));
    fputs(el_buffer_str(&input).data, stdout);
    fputs("said", stderr);
    el_buffer_free(&input);
    return 0;
}

static void children(void)
{
    const char *words[3 + EL_COUNT(odd_words)] = {el_own_program(&arena), "echo"};
    el_process *child;
    el_file *input = NULL;
    char output[99] = "";
    size_t got;
    bool succeeded;
    memcpy(words + 2, odd_words, sizeof odd_words);
    CHECK(el_replace_text(TOP, el_str_of(TEXT), &err) && el_file_open(&input, TOP, &err));
    CHECK(el_process_start(&child, &(el_command){words, input}, &err));
    CHECK(el_process_read(child, output, sizeof output, &got, &err) && !strcmp(output, TEXT));
    CHECK(el_process_wait(child, &succeeded, &err) && succeeded);
    CHECK(el_str_is(el_process_messages(child), "said"));
    el_process_close(child);
    el_file_close(input);
    CHECK(el_remove(TOP, &err));

    words[1] = "sleep";
    CHECK(el_file_of_bytes(&input, el_str_of(TEXT), &err));
    CHECK(el_process_start(&child, &(el_command){words, input}, &err));
    el_process_allow(child, 0.05);
    CHECK(!el_process_read(child, output, 1, &got, &err) && err.status == ELIGO_ERR_DEADLINE);
    el_process_close(child);
    el_file_close(input);

    words[0] = "no-such-program";
    CHECK(!el_process_start(&child, &(el_command){words}, &err) &&
          err.status == ELIGO_ERR_NOT_FOUND);
}

static void maps(void)
{
    el_map map = {0};
    CHECK(el_map_get(&map, el_str_of("")) == SIZE_MAX);
    for (size_t i = 0; i < 2000; i++)
        CHECK(el_map_add(&map, el_str_of(el_arena_format(&arena, "%zu", i % 1000)), i) == i % 1000);
    CHECK(el_map_add(&map, (el_str){0}, 5) == 5 && el_map_get(&map, el_str_of("")) == 5);
    *el_map_at(&map, el_str_of("7")) += 1;
    CHECK(el_map_get(&map, el_str_of("7")) == 8 && el_map_get(&map, (el_str){"7", 2}) == SIZE_MAX);
    CHECK(map.count == 1001);
    el_map_free(&map);
}

int main(int argc, char **argv)
{
    CHECK(el_begin_program(&argc, &argv, &arena, &err));
    if (argc > 1)
        return be_the_child(argc, argv);
    files();
    maps();
    encodings();
    long_paths();
    appending_and_locks();
    threads_and_memory();
    children();
    el_arena_free(&arena);
    puts("the base works");
    return 0;
}
