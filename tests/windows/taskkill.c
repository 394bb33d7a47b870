/* `taskkill /F /T /PID N`, which ends a process with its descendants. That of Wine 8 refuses `/T`. */
#include <stdlib.h>
#include <windows.h>
#include <tlhelp32.h>

static void end_tree(DWORD id, FILETIME parent_began)
{
    FILETIME began, unused;
    PROCESSENTRY32 entry = {.dwSize = sizeof entry};
    HANDLE process = OpenProcess(PROCESS_TERMINATE | PROCESS_QUERY_INFORMATION, FALSE, id);

    if (!process || !GetProcessTimes(process, &began, &unused, &unused, &unused))
        return;
    /* An older process is the child of an earlier one that had the same id. */
    if (CompareFileTime(&began, &parent_began) < 0)
        return;
    TerminateProcess(process, 1);
    HANDLE all = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    for (BOOL more = Process32First(all, &entry); more; more = Process32Next(all, &entry))
        if (entry.th32ParentProcessID == id && entry.th32ProcessID != id)
            end_tree(entry.th32ProcessID, began);
}

int main(int count, char **words)
{
    end_tree(strtoul(words[count - 1], NULL, 10), (FILETIME){0});
    return 0;
}
