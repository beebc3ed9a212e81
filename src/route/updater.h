/* An update while it is being made: what update.c, updater.c and update_fresh.c share. */
#pragma once

#include "route/forest.h"
#include "route/groundwork.h"
#include "route/repair.h"
#include "route/transition.h"
#include "route/verify.h"

struct updater {
	const struct update_request *request;
	struct update *update;
	struct graph *graph;
	unsigned threads;
	struct tables *in_force; /* at the size that the new tables will have */
	const GPtrArray *trees;	 /* that are counted in the transition's dependencies */
	GPtrArray *reserved;	 /* the trees in force and their whole forest */
	GPtrArray *pruned;	 /* the trees in force, less the update's `prune_first` */
	const struct multicast_tree *previous; /* the last forest's ports, or those found */
	bool cyclic;			       /* the tables in force are, if taken as one lane */
	struct groundwork *groundwork;	       /* NULL once it is of no more use */
	struct transition transition;
	struct routing *routing; /* NULL until a fresh one is needed */
	struct tables *fresh;	 /* its tables, at that size */
};

void updater_note(const struct updater *updater, const char *format, ...) G_GNUC_PRINTF(2, 3);

double updater_clock(void);

/* Lowering the top would cost a write to every switch, so it falls only to fit a small one. */
struct tables *updater_fit(const struct fabric *fabric, const struct tables *tables, uint32_t top);

struct verdict *updater_judge(const struct updater *updater, const struct tables *tables,
			      struct verify_options options);

void updater_count_trees(struct updater *updater, const GPtrArray *trees);

/*
 * Starts a plan from the tables in force. False if they have a loop even without their trees. With
 * `whole_forest`, the plan also leaves room for the parts of the forest that no group uses yet.
 */
bool updater_start_plan(struct updater *updater, bool whole_forest);

/* Takes the dependencies as those of the tables that the plan ends with. */
void updater_land_on(struct updater *updater, struct dependencies *dependencies);

bool updater_route_afresh(struct updater *updater);

/* One try of a repair, carried into the plan as far as is safe. False if it is not whole. */
bool updater_carry_out(struct updater *updater, struct repair_result (*repair)(struct draft *draft),
		       uint64_t effort, struct repair_result *result);

/* Makes the plan's last tables the update's, if they pass. */
bool updater_conclude(struct updater *updater);

/* Whether the forest has lost switches that it could reach before. */
bool updater_forest_is_torn(const struct updater *updater);

/* Balance is no reason to cut anyone off, nor to end up halfway and worse off. */
bool updater_try_fresh(struct updater *updater, bool rigid);

bool updater_replace(struct updater *updater);
