/* USER's functions for rectangles. */
#include "os/win16/user/user.h"

/* Only a whole side can be cut off. */
static gdi_rect rect_difference(gdi_rect a, gdi_rect b)
{
    const gdi_rect both = rect_intersection(a, b);
    const bool spans_width = both.left == a.left && both.right == a.right;
    const bool spans_height = both.top == a.top && both.bottom == a.bottom;
    if (spans_height && both.left == a.left)
        a.left = both.right;
    else if (spans_height && both.right == a.right)
        a.right = both.left;
    else if (spans_width && both.top == a.top)
        a.top = both.bottom;
    else if (spans_width && both.bottom == a.bottom)
        a.bottom = both.top;
    return rect_is_empty(a) ? (gdi_rect){0} : a;
}

static gdi_rect given(user *u, unsigned index)
{
    gdi_rect r;
    user_read(u, ARGUMENT(index), &r, sizeof r);
    return r;
}

static uint32_t give(user *u, gdi_rect r)
{
    user_write(u, ARGUMENT(0), &r, sizeof r);
    return !rect_is_empty(r);
}

/* SetRectEmpty has none of these arguments, so they read as zeros. */
static ROUTINE(set_rect)
{
    return give(u, (gdi_rect){INT_ARGUMENT(1), INT_ARGUMENT(2), INT_ARGUMENT(3), INT_ARGUMENT(4)});
}

static ROUTINE(copy_rect)
{
    return give(u, given(u, 1));
}

static ROUTINE(is_empty)
{
    return rect_is_empty(given(u, 0));
}

static ROUTINE(holds_point)
{
    return rect_holds(given(u, 0), point_from(ARGUMENT(1)));
}

static ROUTINE(offset_rect)
{
    return give(u, rect_moved(given(u, 0), INT_ARGUMENT(1), INT_ARGUMENT(2)));
}

static ROUTINE(inflate_rect)
{
    const gdi_rect r = given(u, 0);
    const int x = INT_ARGUMENT(1);
    const int y = INT_ARGUMENT(2);
    return give(u, make_rect(r.left - x, r.top - y, width_of(r) + 2 * x, height_of(r) + 2 * y));
}

static ROUTINE(combine)
{
    static gdi_rect (*const ways[])(gdi_rect a, gdi_rect b) = {rect_intersection, rect_union,
                                                               rect_difference};
    const gdi_rect first = given(u, 1);
    return give(u, ways[ROW_VALUE](first, given(u, 2)));
}

static ROUTINE(are_equal)
{
    const gdi_rect a = given(u, 0);
    const gdi_rect b = given(u, 1);
    return memcmp(&a, &b, sizeof a) == 0;
}

const service user_rectangle_services[] = {
    {72, "SetRect", "pwwww:-", USER_CALL(set_rect)},
    {73, "SetRectEmpty", "p:-", USER_CALL(set_rect)},
    {74, "CopyRect", "pp:w", USER_CALL(copy_rect)},
    {75, "IsRectEmpty", "p:w", USER_CALL(is_empty)},
    {76, "PtInRect", "pd:w", USER_CALL(holds_point)},
    {77, "OffsetRect", "pww:-", USER_CALL(offset_rect)},
    {78, "InflateRect", "pww:-", USER_CALL(inflate_rect)},
    {79, "IntersectRect", "ppp:w", USER_CALL(combine), .value = 0},
    {80, "UnionRect", "ppp:w", USER_CALL(combine), .value = 1},
    {244, "EqualRect", "pp:w", USER_CALL(are_equal)},
    {373, "SubtractRect", "ppp:w", USER_CALL(combine), .value = 2},
    {0}};
