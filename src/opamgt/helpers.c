/* Statuses as text, and the few helpers that the headers' inline functions and macros call. */
#include "opamgt/abi.h"

#include <execinfo.h>

#include "wire/sa.h"

#define TEXT_AT(texts, index, otherwise) \
	((index) < COUNT_OF(texts) ? (texts)[index] ?: (otherwise) : (otherwise))

const char *omgt_status_totext(OMGT_STATUS_T status)
{
	static const char *const texts[OMGT_STATUS_COUNT] = {
		[OMGT_STATUS_SUCCESS] = "Success",
		[OMGT_STATUS_ERROR] = "Error",
		[OMGT_STATUS_INVALID_STATE] = "Invalid State",
		[OMGT_STATUS_INVALID_OPERATION] = "Invalid Operation",
		[OMGT_STATUS_INVALID_SETTING] = "Invalid Setting",
		[OMGT_STATUS_INVALID_PARAMETER] = "Invalid Parameter",
		[OMGT_STATUS_INSUFFICIENT_RESOURCES] = "Insufficient Resources",
		[OMGT_STATUS_INSUFFICIENT_MEMORY] = "Insufficient Memory",
		[OMGT_STATUS_COMPLETED] = "Completed",
		[OMGT_STATUS_NOT_DONE] = "Not Done",
		[OMGT_STATUS_PENDING] = "Pending",
		[OMGT_STATUS_TIMEOUT] = "Timeout",
		[OMGT_STATUS_CANCELED] = "Canceled",
		[OMGT_STATUS_REJECT] = "Reject",
		[OMGT_STATUS_OVERRUN] = "Overrun",
		[OMGT_STATUS_PROTECTION] = "Protection",
		[OMGT_STATUS_NOT_FOUND] = "Not Found",
		[OMGT_STATUS_UNAVAILABLE] = "Unavailable",
		[OMGT_STATUS_BUSY] = "Busy",
		[OMGT_STATUS_DISCONNECT] = "Disconnect",
		[OMGT_STATUS_DUPLICATE] = "Duplicate",
		[OMGT_STATUS_POLL_NEEDED] = "Poll Needed",
	};

	return TEXT_AT(texts, status, "Unknown");
}

const char *omgt_service_state_totext(int service_state)
{
	switch (service_state) {
	case OMGT_SERVICE_STATE_OPERATIONAL:
		return "Operational";
	case OMGT_SERVICE_STATE_DOWN:
		return "Down";
	case OMGT_SERVICE_STATE_UNAVAILABLE:
		return "Unavailable";
	default:
		return "Unknown";
	}
}

const char *iba_fstatus_msg(FSTATUS status)
{
	return omgt_status_totext(status & 0xff);
}

const char *iba_mad_status_msg2(uint16 madStatus)
{
	static const char *const texts[] = {
		[0] = "Success",
		[STATUS_BUSY] = "Busy",
		[STATUS_REDIRECT] = "Redirection Required",
		[STATUS_BAD_VERSION] = "Unsupported Class or Version",
		[STATUS_BAD_METHOD] = "Unsupported Method",
		[STATUS_BAD_ATTRIBUTE] = "Unsupported Method/Attribute Combination",
		[STATUS_BAD_VALUE] = "Invalid Attribute or Attribute Modifier",
	};

	return TEXT_AT(texts, madStatus,
		       madStatus & 0xff ? "Unknown Mad Status" : "Class Specific Status");
}

const char *iba_mad_status_msg(abi_mad_status madStatus)
{
	return iba_mad_status_msg2(madStatus.AsReg16);
}

const char *iba_sd_mad_status_msg(uint32 code)
{
	static const char *const texts[] = {
		[SA_OK] = "Success",
		[SA_NO_RESOURCES >> 8] = "Insufficient SA Resources",
		[SA_INVALID >> 8] = "Invalid SA Request",
		[SA_NO_RECORDS >> 8] = "No SA Records",
		[SA_TOO_MANY_RECORDS >> 8] = "Too Many SA Records",
		[SA_INVALID_GID >> 8] = "Invalid GID in SA Request",
		[SA_TOO_FEW_COMPONENTS >> 8] = "Insufficient Components in SA Request",
		[SA_DENIED >> 8] = "SA Request Denied",
	};

	return code & 0xff ? iba_mad_status_msg2(code)
			   : TEXT_AT(texts, code >> 8, "Unknown SA Mad Status");
}

void MemoryFill(void *pMemory, uchar Fill, uint32 Bytes)
{
	memset(pMemory, Fill, Bytes);
}

void MemoryClear(void *pMemory, uint32 Bytes)
{
	memset(pMemory, 0, Bytes);
}

void *MemoryCopy(void *pDest, const void *pSrc, uint32 Bytes)
{
	return memcpy(pDest, pSrc, Bytes);
}

int32 MemoryCompare(const void *pMemory1, const void *pMemory2, uint32 Bytes)
{
	return memcmp(pMemory1, pMemory2, Bytes);
}

/* There is one kind of memory here, and no tracking of it. */
void *MemoryAllocate2Rel(uint32 Bytes, uint32 flags, uint32 Tag)
{
	(void)flags, (void)Tag;
	return malloc(Bytes);
}

void *MemoryAllocate2AndClearRel(uint32 Bytes, uint32 flags, uint32 Tag)
{
	(void)flags, (void)Tag;
	return calloc(1, Bytes);
}

int MemoryDeallocate(void *pMemory)
{
	free(pMemory);
	return 0;
}

void BackTrace(FILE *file)
{
	void *frames[64];

	fflush(file);
	backtrace_symbols_fd(frames, backtrace(frames, COUNT_OF(frames)), fileno(file));
}
