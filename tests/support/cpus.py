"""A CPU for each table in data/, and what other people's tables call it and its events."""

from typing import NamedTuple


class Cpu(NamedTuple):
    name: str
    table: str
    reference: str  # its microarchitecture in events.tsv; on a hybrid, without " P-core"
    libpfm: str = ""  # the core PMU, where libpfm 4.13 has one
    forerunner: str = ""  # otherwise that of the core before it; on a hybrid, before its P-core


CPUS = [
    Cpu("GenuineIntel-6-2A", "intel-sandybridge", "Sandy Bridge", "snb"),
    Cpu("GenuineIntel-6-2D", "intel-sandybridge-ep", "Sandy Bridge-EP", "snb_ep"),
    Cpu("GenuineIntel-6-3A", "intel-ivybridge", "Ivy Bridge", "ivb"),
    Cpu("GenuineIntel-6-3E", "intel-ivybridge-ep", "Ivy Bridge-EP", "ivb_ep"),
    Cpu("GenuineIntel-6-3C", "intel-haswell", "Haswell", "hsw"),
    Cpu("GenuineIntel-6-3F", "intel-haswell-ep", "Haswell-EP", "hsw_ep"),
    Cpu("GenuineIntel-6-3D", "intel-broadwell", "Broadwell", "bdw"),
    Cpu("GenuineIntel-6-4F", "intel-broadwell-ep", "Broadwell-EP", "bdw_ep"),
    Cpu("GenuineIntel-6-5E", "intel-skylake", "Skylake", "skl"),
    Cpu("GenuineIntel-6-55-4", "intel-skylake-sp", "Skylake-SP", "skx"),
    Cpu("GenuineIntel-6-55-7", "intel-skylake-sp", "Cascade Lake", "clx"),
    Cpu("GenuineIntel-6-7E", "intel-icelake", "Ice Lake", "icl"),
    Cpu("GenuineIntel-6-8C", "intel-tigerlake", "Ice Lake", "icl"),
    Cpu("GenuineIntel-6-6A", "intel-icelake-sp", "Ice Lake-SP", "icx"),
    Cpu("GenuineIntel-6-8F", "intel-sapphirerapids", "Sapphire Rapids", "spr"),
    Cpu("GenuineIntel-6-CF", "intel-sapphirerapids", "Emerald Rapids", forerunner="spr"),
    Cpu("GenuineIntel-6-AD", "intel-graniterapids", "Granite Rapids", forerunner="spr"),
    Cpu("GenuineIntel-6-97", "intel-alderlake", "Alder Lake", forerunner="spr"),
    Cpu("GenuineIntel-6-BE", "intel-alderlake-n", "Alder Lake E-core", forerunner="tmt"),
    Cpu("GenuineIntel-6-AA", "intel-meteorlake", "Meteor Lake", forerunner="spr"),
    Cpu("GenuineIntel-6-AF", "intel-sierraforest", "Meteor Lake E-core", forerunner="tmt"),
    # The reference ends at Meteor Lake.
    Cpu("GenuineIntel-6-BD", "intel-lunarlake", "Meteor Lake", forerunner="spr"),
    Cpu("GenuineIntel-6-C6", "intel-arrowlake", "Meteor Lake", forerunner="spr"),
    Cpu("GenuineIntel-6-C5", "intel-arrowlake-h", "Meteor Lake", forerunner="spr"),
    Cpu("AuthenticAMD-23-1", "amd-zen1", "Zen 1", "amd64_fam17h_zen1"),
    Cpu("AuthenticAMD-23-71", "amd-zen2", "Zen 2", "amd64_fam17h_zen2"),
    Cpu("AuthenticAMD-23-31", "amd-zen2-epyc", "Zen 2", "amd64_fam17h_zen2"),
    Cpu("AuthenticAMD-25-21", "amd-zen3", "Zen 3", "amd64_fam19h_zen3"),
    Cpu("AuthenticAMD-25-1", "amd-zen3-epyc", "Zen 3", "amd64_fam19h_zen3"),
    Cpu("AuthenticAMD-25-11", "amd-zen4", "Zen 4", "amd64_fam19h_zen4"),
    Cpu("AuthenticAMD-26-2", "amd-zen5", "Zen 5", forerunner="amd64_fam19h_zen4"),
    Cpu("Arm-0x41-0xD0C-r3p1", "arm-neoverse-n1", "Neoverse N1"),
    Cpu("Arm-0x41-0xD40-r1p1", "arm-neoverse-v1", "Neoverse V1"),
    Cpu("Arm-0x41-0xD49-r0p2", "arm-neoverse-n2-early", "Neoverse N2 r0p0-r0p2"),
    Cpu("Arm-0x41-0xD49-r0p3", "arm-neoverse-n2", "Neoverse N2 r0p3"),
    Cpu("Arm-0x41-0xD4F-r0p0", "arm-neoverse-v2", "Neoverse V2"),
    Cpu("Arm-0x41-0xD08-r0p3", "arm-v8", ""),
    Cpu("RISCV-0x5B7-0x0-0x0", "riscv-sg2042", "T-Head C900 (C910/C920)"),
]

# The table of each captured machine.
MACHINES = {
    "amd-genoa-2s": "amd-zen4",
    "amd-naples-2s": "amd-zen1",
    "amd-turin-2s": "amd-zen5",
    "arm-four-core-types": "arm-v8",
    "arm-kunpeng-2s": "arm-v8",
    "arm-nvidia-gb10": "arm-v8",
    "intel-alder-lake-p": "intel-alderlake",
    "intel-broadwell-ep-2s": "intel-broadwell-ep",
    "intel-cpu0-offline": "intel-haswell-ep",
    "intel-emerald-rapids-2s": "intel-sapphirerapids",
    "intel-granite-rapids-2s": "intel-graniterapids",
    "intel-ivy-bridge-ep-2s": "intel-ivybridge-ep",
    "intel-meteor-lake-u": "intel-meteorlake",
    "intel-tiger-lake-laptop": "intel-tigerlake",
    "power9-sparse": "generic",
    "riscv-milkv-pioneer": "riscv-sg2042",
}


def masks(event, *names):
    return ":".join([event, *names])


TLB_WALKS = [f"TLB_RELOAD_{page}_L2_MISS" for page in ("4K", "2M", "1G")] + ["TLB_RELOAD_COALESCED_PAGE_MISS"]
TLB_HITS = [name.replace("_MISS", "_HIT") for name in TLB_WALKS]
L2_STATUS = "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS"
L2_HITS = ["LS_RD_BLK_C_S", "LS_RD_BLK_L_HIT_X", "LS_RD_BLK_L_HIT_S", "LS_RD_BLK_X"]
FILLS = "DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM"
ZEN1_FLOPS = ["ADD_SUB_FLOPS", "MULT_FLOPS", "DIV_FLOPS", "MULT_ADD_FLOPS"]
WIDTHS = ["X87", "MMX", "SCALAR", "PACK128", "PACK256", "PACK512"]

# Where libpfm4's name is not the maker's. It may differ by generation: the first that libpfm4 knows counts.
IN_LIBPFM = {
    "br_inst_retired.conditional": ["BR_INST_RETIRED:CONDITIONAL", "BR_INST_RETIRED:COND"],
    "cpu_clk_unhalted.thread_p_any": ["CPU_CLK_UNHALTED:THREAD_P:t=1"],
    "l2_rqsts.all_rfo": ["L2_RQSTS:ALL_RFO", "L2_RQSTS:RFO_ANY"],
    "l2_rqsts.demand_data_rd_hit": ["L2_RQSTS:ALL_DEMAND_RD_HIT"],
    "uops_executed.cycles_ge_1_uop_exec": ["UOPS_EXECUTED:THREAD:c=1"],
    "de_src_op_disp.all": ["OPS_SOURCE_DISPATCHED_FROM_DECODER:DECODER:OPCACHE:LOOP_BUFFER"],
    "ex_no_retire.not_complete": ["CYCLES_NO_RETIRE:NOT_COMPLETE_LOAD_AND_ALU"],
    "ex_no_retire.load_not_complete": ["CYCLES_NO_RETIRE:NOT_COMPLETE_MISSING_LOAD"],
    "ex_ret_ucode_ops": ["RETIRED_UCODE_OPS"],
    "resyncs_or_nc_redirects": ["RESYNCS"],
    "fp_ret_sse_avx_ops.all": ["RETIRED_SSE_AVX_FLOPS:ANY"],
    "ex_ret_brn_tkn": ["RETIRED_TAKEN_BRANCH_INSTRUCTIONS"],
    "ex_ret_near_ret": ["RETIRED_NEAR_RETURNS"],
    "ex_ret_ops": ["RETIRED_OPS"],
    "ex_ret_mmx_fp_instr.sse_instr": ["RETIRED_MMX_FP_INSTRUCTIONS:SSE_INSTR"],
    "ls_dispatch.ld_dispatch": ["LS_DISPATCH:LD_DISPATCH"],
    "ls_dispatch.store_dispatch": ["LS_DISPATCH:STORE_DISPATCH"],
    "ls_dispatch.ld_st_dispatch": ["LS_DISPATCH:LD_ST_DISPATCH"],
    "ls_dispatch.all": ["LS_DISPATCH:LD_DISPATCH:STORE_DISPATCH:LD_ST_DISPATCH"],
    "ls_pref_instr_disp.all": [
        "PREFETCH_INSTRUCTIONS_DISPATCHED:ANY",
        "PREFETCH_INSTRUCTIONS_DISPATCHED:PREFETCH_NTA:STORE_PREFETCH_W:LOAD_PREFETCH_W",
    ],
    "ls_l1_d_tlb_miss.all": [masks("L1_DTLB_MISS", *TLB_WALKS, *TLB_HITS)],
    "ls_l1_d_tlb_miss.all_l2_miss": [masks("L1_DTLB_MISS", *TLB_WALKS)],
    "bp_l1_tlb_miss_l2_tlb_miss.all": [
        "L1_ITLB_MISS_L2_ITLB_MISS:IF4K:IF2M:IF1G:COALESCED4K",
        "L1_ITLB_MISS_L2_ITLB_MISS:IF4K:IF2M:IF1G",
    ],
    "l2_request_g1.cacheable_ic_read": ["REQUESTS_TO_L2_GROUP1:CACHEABLE_IC_READ"],
    "l2_cache_req_stat.ic_dc_miss_in_l2": [masks(L2_STATUS, "LS_RD_BLK_C", "IC_FILL_MISS")],
    "l2_cache_req_stat.ic_dc_hit_in_l2": [masks(L2_STATUS, *L2_HITS, "IC_FILL_HIT_X", "IC_FILL_HIT_S")],
    "l2_cache_req_stat.ic_fill_miss": [masks(L2_STATUS, "IC_FILL_MISS")],
    "l2_cache_req_stat.ls_rd_blk_c": [masks(L2_STATUS, "LS_RD_BLK_C")],
    "ls_dmnd_fills_from_sys.local_ccx": [
        masks(FILLS, "LOCAL_CCX"),
        masks(FILLS, "INT_CACHE"),
        "DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_CACHE",
    ],
    "ls_dmnd_fills_from_sys.beyond_ccx": [
        masks(FILLS, "NEAR_CACHE_NEAR_FAR:FAR_CACHE_NEAR_FAR:DRAM_IO_NEAR:DRAM_IO_FAR:ALT_MEM_NEAR_FAR"),
        masks(FILLS, "EXT_CACHE_LCL:EXT_CACHE_RMT:MEM_IO_LCL:MEM_IO_RMT"),
        "DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_CACHE:LS_MABRESP_RMT_DRAM",
    ],
    "ic_fetch_stall.ic_stall_dq_empty": ["INSTRUCTION_PIPE_STALL:IC_STALL_DQ_EMPTY"],
    "ic_fetch_stall.ic_stall_back_pressure": ["INSTRUCTION_PIPE_STALL:IC_STALL_BACK_PRESSURE"],
    "de_dis_uop_queue_empty_di0": ["UOPS_QUEUE_EMPTY"],
    "de_op_queue_empty": ["OPS_QUEUE_EMPTY"],
    "de_dis_dispatch_token_stalls1.load_queue_rsrc_stall": [
        "DISPATCH_RESOURCE_STALL_CYCLES_1:LOAD_QUEUE_RSRC_STALL"
    ],
    "de_dis_dispatch_token_stalls1.store_queue_rsrc_stall": [
        "DISPATCH_RESOURCE_STALL_CYCLES_1:STORE_QUEUE_RSRC_STALL"
    ],
    "de_dis_dispatch_token_stalls1.fp_sch_rsrc_stall": [
        "DISPATCH_RESOURCE_STALL_CYCLES_1:FP_SCHEDULER_RSRC_STALL",
        "DISPATCH_RESOURCE_STALL_CYCLES_1:FP_SCHEDULER_FILE_RSRC_STALL",
    ],
    "de_no_dispatch_per_slot.no_ops_from_frontend": ["DISPATCH_STALLS_1:FE_NO_OPS"],
    "de_no_dispatch_per_slot.backend_stalls": ["DISPATCH_STALLS_1:BE_STALLS"],
    "de_no_dispatch_per_slot.smt_contention": ["DISPATCH_STALLS_1:SMT_CONTENTION"],
    "fp_ret_sse_avx_ops.single": [masks("RETIRED_SSE_AVX_OPERATIONS", *(f"SP_{n}" for n in ZEN1_FLOPS))],
    "fp_ret_sse_avx_ops.double": [masks("RETIRED_SSE_AVX_OPERATIONS", *(f"DP_{n}" for n in ZEN1_FLOPS))],
    "fp_ops_retired_by_width.all": [masks("RETIRED_FP_OPS_BY_WIDTH", *(f"{w}_UOPS_RETIRED" for w in WIDTHS))],
    "fp_ops_retired_by_width.scalar_uops_retired": ["RETIRED_FP_OPS_BY_WIDTH:SCALAR_UOPS_RETIRED"],
    "fp_ops_retired_by_width.pack_128_uops_retired": ["RETIRED_FP_OPS_BY_WIDTH:PACK128_UOPS_RETIRED"],
    "fp_ops_retired_by_width.pack_256_uops_retired": ["RETIRED_FP_OPS_BY_WIDTH:PACK256_UOPS_RETIRED"],
    "fp_ops_retired_by_width.pack_512_uops_retired": ["RETIRED_FP_OPS_BY_WIDTH:PACK512_UOPS_RETIRED"],
}

# Each of these lists pairs a pattern of tables with the events that are an exception in them.
REFERENCE_DIFFERS = [
    # Skymont moved these from where Meteor Lake has them. They are from github.com/intel/perfmon.
    (
        "intel-(lunarlake|arrowlake).*",
        "topdown_retiring.all_p.e-core topdown_fe_bound.all_p.e-core topdown_be_bound.all_p.e-core",
    ),
    # Linux 6.12 sets the bits of the type alone. LIKWID and PAPI 7.2's libpfm4 add those of all operations.
    (
        "amd-zen5",
        """fp_ret_sse_avx_ops.scalar_single_flops fp_ret_sse_avx_ops.packed_single_flops
        fp_ret_sse_avx_ops.scalar_double_flops fp_ret_sse_avx_ops.packed_double_flops""",
    ),
]
LIBPFM_DIFFERS = [
    # Linux sets all eight bits of the mask, and libpfm4 the four that have a meaning.
    ("amd-zen[23].*", "fp_ret_sse_avx_ops.all"),
]
NEITHER_KNOWS = [
    # From github.com/intel/perfmon.
    ("intel-.*", "sw_prefetch_access.any"),
    ("intel-.*", "fp_arith_inst_retired.scalar fp_arith_inst_retired.4_flops fp_arith_inst_retired.8_flops"),
    (
        "intel-(alderlake|meteorlake|sierraforest|lunarlake|arrowlake).*",
        """br_inst_retired.near_call dtlb_load_misses.walk_completed dtlb_store_misses.walk_completed
        itlb_misses.walk_completed l2_request.miss mem_load_uops_retired.l3_hit""",
    ),
    ("intel-(lunarlake|arrowlake).*", "mem_inst_retired.all_swpf"),
    (
        "intel-sierraforest",
        "unc_m_cas_count_sch0.rd unc_m_cas_count_sch0.wr unc_m_cas_count_sch1.rd unc_m_cas_count_sch1.wr",
    ),
    # From tools/perf/pmu-events/arch in Linux 6.12. Debian's libpfm4 has only the host's architecture.
    (
        "arm-neoverse-.*",
        """br_mis_pred br_mis_pred_retired br_retired br_return_spec dtlb_walk inst_spec itlb_walk
        l1d_tlb_refill ld_spec st_spec sve_inst_spec""",
    ),
    ("riscv-sg2042", "dtlb_miss inst_ldst inst_store itlb_miss jtlb_miss"),
]
