/* Matching a method and a path against a table of routes. */
#include "app/server/route.h"
#include "base/error.h"
#include "testing.h"

static bool is_index(const struct sv_exchange *x, const sv_parameters *parameters)
{
    (void)x;
    return el_str_is(sv_parameter(parameters, "page"), "index");
}

enum { NEW, READ, CELL, DELETE, RUN, PAGE };

static const sv_route routes[] = {
    [NEW] = {.method = SV_POST, .pattern = "/tables/new"},
    [READ] = {.method = SV_GET, .pattern = "/tables/{table}"},
    [CELL] = {.method = SV_PUT, .pattern = "/tables/{table}/rows/{row}"},
    [DELETE] = {.method = SV_DELETE, .pattern = "/tables/{table}"},
    [RUN] = {.method = SV_POST, .pattern = "{account...}/run/{model...}", .label = "/run/"},
    [PAGE] = {.method = SV_GET, .pattern = "/{page...}", .exists = is_index},
};

static const sv_route *find(sv_match *match, const char *method, const char *path)
{
    return sv_match_route(match, routes, EL_COUNT(routes), sv_method_named(method), path, NULL);
}

static bool has(const sv_match *match, const char *name, const char *value)
{
    const el_str found = sv_parameter(&match->parameters, name);
    return found.data && el_str_is(found, value);
}

static void a_parameter_is_one_segment(void **state)
{
    sv_match match;
    (void)state;
    assert_ptr_equal(find(&match, "PUT", "/tables/a/rows/12"), &routes[CELL]);
    assert_true(has(&match, "table", "a") && has(&match, "row", "12"));
    assert_ptr_equal(find(&match, "GET", "/tables/a/"), &routes[READ]);
    assert_true(has(&match, "table", "a"));
    assert_null(sv_parameter(&match.parameters, "row").data);
    assert_null(find(&match, "GET", "/tables/"));
    assert_null(find(&match, "GET", "/tables/a//"));
    assert_null(find(&match, "GET", "/tables/a/b"));
    assert_null(find(&match, "PUT", "/tables//rows/12"));
    assert_null(find(&match, "GET", ""));
}

static void a_parameter_with_dots_spans_segments(void **state)
{
    sv_match match;
    (void)state;
    assert_ptr_equal(find(&match, "POST", "/v4/a1/run/org/run/name/"), &routes[RUN]);
    assert_true(has(&match, "account", "/v4/a1") && has(&match, "model", "org/run/name/"));
    assert_string_equal(match.label, "/run/");
    assert_ptr_equal(find(&match, "POST", "/run/"), &routes[RUN]);
    assert_true(has(&match, "account", "") && has(&match, "model", ""));
    assert_null(find(&match, "POST", "/rerun/name"));
}

static void methods_share_a_path(void **state)
{
    sv_match match;
    (void)state;
    assert_ptr_equal(find(&match, "DELETE", "/tables/a"), &routes[DELETE]);
    assert_ptr_equal(match.label, routes[READ].pattern);
    assert_ptr_equal(find(&match, "HEAD", "/tables/a"), &routes[READ]);
    assert_ptr_equal(find(&match, "POST", "/tables/a"), &routes[READ]);
    assert_string_equal(sv_list_methods(match.allowed, ", ").text, "GET, HEAD, DELETE, OPTIONS");
    assert_int_equal(sv_method_named("get"), SV_OTHER_METHOD);
    assert_string_equal(sv_list_methods(~0u, " or ").text,
                        "GET or HEAD or POST or PUT or PATCH or DELETE or OPTIONS");
}

static void the_first_pattern_that_matches_decides(void **state)
{
    sv_match match;
    (void)state;
    assert_ptr_equal(find(&match, "GET", "/tables/new"), &routes[NEW]);
    assert_int_equal(match.allowed, SV_POST | SV_OPTIONS);
}

static void what_does_not_exist_does_not_match(void **state)
{
    sv_match match;
    (void)state;
    assert_ptr_equal(find(&match, "GET", "/index"), &routes[PAGE]);
    assert_null(find(&match, "GET", "/other"));
    assert_int_equal(match.allowed, 0);
    assert_null(sv_parameter(&match.parameters, "page").data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_parameter_is_one_segment),
        cmocka_unit_test(a_parameter_with_dots_spans_segments),
        cmocka_unit_test(methods_share_a_path),
        cmocka_unit_test(the_first_pattern_that_matches_decides),
        cmocka_unit_test(what_does_not_exist_does_not_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
