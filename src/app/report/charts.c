#include "app/report/charts.h"

#include <math.h>

/* The plot's area, in an image of 340 by 290. */
enum { LEFT = 52, TOP = 10, WIDTH = 270, HEIGHT = 234, TICKS = 5 };

/* The Okabe-Ito palette, which colour-blind readers can tell apart. */
static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#777777"};

typedef struct {
    el_buffer *out;
    double right, top; /* where the axes end; both start at 0 */
} plot;

void cli_put_escaped(el_buffer *out, el_str text)
{
    for (size_t i = 0; i < text.size; i++) {
        const char c = text.data[i];
        if (c == '<' || c == '>' || c == '&' || c == '"' || c == '\'')
            el_putf(out, "&#%d;", c);
        else
            el_put_str(out, (el_str){c ? &c : " ", 1});
    }
}

static const char *colour_of(size_t report)
{
    return colours[report % EL_COUNT(colours)];
}

static double pixel_x(const plot *p, double x)
{
    return LEFT + WIDTH * x / p->right;
}

static double pixel_y(const plot *p, double y)
{
    return TOP + HEIGHT * (1 - y / p->top);
}

/* Rounds up to 1, 2.5 or 5 times a power of ten. */
static double axis_end(double max_value)
{
    const double power = pow(10, floor(log10(max_value)));
    if (max_value <= power)
        return power;
    if (max_value <= 2.5 * power)
        return 2.5 * power;
    return max_value <= 5 * power ? 5 * power : 10 * power;
}

static void begin(const plot *p, const char *title, const char *x_name, const char *y_name)
{
    el_putf(p->out,
            "<figure><figcaption>%s</figcaption><svg viewBox=\"0 0 340 290\" role=\"img\" "
            "aria-label=\"%s\">",
            title, title);
    for (int i = 0; i <= TICKS; i++) {
        const double x = p->right * i / TICKS, y = p->top * i / TICKS;
        el_putf(p->out, "<path class=\"grid\" d=\"M%d %.1fh%dM%.1f %dv%d\"/>", LEFT, pixel_y(p, y),
                WIDTH, pixel_x(p, x), TOP, HEIGHT);
        el_putf(p->out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%g</text>", pixel_x(p, x),
                TOP + HEIGHT + 16, x);
        el_putf(p->out, "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%g</text>", LEFT - 6,
                pixel_y(p, y) + 4, y);
    }
    el_putf(p->out, "<text x=\"%d\" y=\"284\" text-anchor=\"middle\">%s</text>", LEFT + WIDTH / 2,
            x_name);
    el_putf(p->out,
            "<text transform=\"rotate(-90)\" x=\"%d\" y=\"12\" text-anchor=\"middle\">%s</text>",
            -TOP - HEIGHT / 2, y_name);
}

static void begin_line(const plot *p, size_t report)
{
    el_putf(p->out, "<polyline fill=\"none\" stroke-width=\"1.6\" stroke=\"%s\" points=\"",
            colour_of(report));
}

static void put_vertex(const plot *p, double x, double y)
{
    el_putf(p->out, "%.1f,%.1f ", pixel_x(p, x), pixel_y(p, y));
}

static void end_line(const plot *p)
{
    el_put(p->out, "\"/>");
}

static void put_dot(const plot *p, double x, double y, double radius, size_t report)
{
    el_putf(p->out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\" fill=\"%s\" fill-opacity=\"0.8\"/>",
            pixel_x(p, x), pixel_y(p, y), radius, colour_of(report));
}

static void put_reliability(el_buffer *out, const ev_report *reports, size_t count)
{
    const plot p = {.out = out, .right = 1, .top = 1};
    begin(&p, "Reliability", "probability of the answer (a dot's area is its count)",
          "share that is right");
    el_putf(out, "<path class=\"ideal\" d=\"M%d %dl%d %d\"/>", LEFT, TOP + HEIGHT, WIDTH, -HEIGHT);
    for (size_t r = 0; r < count; r++) {
        ev_reliability_point points[EV_BINS];
        const size_t bins = ev_reliability(points, &reports[r].scores);
        const double answers = reports[r].scores.answers.count;
        begin_line(&p, r);
        for (size_t i = 0; i < bins; i++)
            put_vertex(&p, points[i].probability, points[i].accuracy);
        end_line(&p);
        for (size_t i = 0; i < bins; i++)
            put_dot(&p, points[i].probability, points[i].accuracy,
                    fmax(1.5, 10 * sqrt(points[i].count / answers)), r);
    }
    el_put(out, "</svg></figure>");
}

static void put_risk(el_buffer *out, const ev_report *reports, size_t count)
{
    double max_value = 0.01;
    for (size_t r = 0; r < count; r++)
        for (size_t i = 0; i < reports[r].risk_count; i++)
            max_value = fmax(max_value, reports[r].risk_curve[i].risk);
    const plot p = {.out = out, .right = 1, .top = axis_end(max_value)};
    begin(&p, "Risk against coverage", "share of cases acted on (a dot marks the threshold)",
          "share of those that are wrong");
    for (size_t r = 0; r < count; r++) {
        const ev_report *report = &reports[r];
        const ev_tally *cases = &report->scores.cases;
        begin_line(&p, r);
        for (size_t i = 0; i < report->risk_count; i++)
            put_vertex(&p, report->risk_curve[i].coverage, report->risk_curve[i].risk);
        end_line(&p);
        if (cases->covered > 0)
            put_dot(&p, report->scores.of[EV_COVERAGE],
                    fmin(p.top, cases->covered_wrong / cases->covered), 4, r);
    }
    el_put(out, "</svg></figure>");
}

static void put_latency(el_buffer *out, const ev_report *reports, size_t count)
{
    double max_value = 0.001;
    for (size_t r = 0; r < count; r++)
        max_value = fmax(max_value, reports[r].scores.of[EV_P95]);
    const plot p = {.out = out, .right = axis_end(max_value), .top = 1};
    begin(&p, "Accuracy against latency", "seconds, from p50 (the dot) to p95",
          "accuracy, with its 95% interval");
    for (size_t r = 0; r < count; r++) {
        const ev_tally *tally = ev_accuracy_tally(&reports[r].scores, reports->run->rules);
        const double x = reports[r].scores.of[EV_P50], y = tally->right / tally->count;
        if (isnan(x) || isnan(y))
            continue;
        el_putf(out,
                "<path stroke-width=\"1.6\" stroke=\"%s\" d=\"M%.1f %.1fV%.1fM%.1f %.1fH%.1f\"/>",
                colour_of(r), pixel_x(&p, x), pixel_y(&p, tally->interval.low),
                pixel_y(&p, tally->interval.high), pixel_x(&p, x), pixel_y(&p, y),
                pixel_x(&p, reports[r].scores.of[EV_P95]));
        put_dot(&p, x, y, 4.5, r);
    }
    el_put(out, "</svg></figure>");
}

void cli_put_charts(el_buffer *out, const ev_report *reports, size_t count)
{
    el_put(out, "<p>");
    for (size_t r = 0; r < count; r++) {
        el_putf(out, "<span class=\"key\" style=\"border-color:%s\">", colour_of(r));
        cli_put_escaped(out, el_str_of(reports[r].name));
        el_put(out, "</span> ");
    }
    el_put(out, "</p><div class=\"charts\">");
    put_reliability(out, reports, count);
    put_risk(out, reports, count);
    put_latency(out, reports, count);
    el_put(out, "</div>\n");
}
